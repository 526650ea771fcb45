// Package evidence is what rules read: a [Store] of objects, events and logs, and a [Reader] of it.
//
// A rule asks for evidence by looking for it. The Reader answers from the store and notes the
// question in its [Wants]. A collector fetches what was wanted and runs the rules again, until they
// want nothing new. So every rule must give an answer without the evidence, too: it may be
// forbidden, or not be in the files.
package evidence
