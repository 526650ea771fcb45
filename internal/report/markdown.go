package report

import (
	"fmt"
	"io"
	"regexp"
	"strings"

	"github.com/kubectl-trio/kubectl-trio/internal/text"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
)

// Markdown writes what Entries prints as a report for a ticket or a CI summary, under a title such
// as "3 of 40 pods in shop are not well".
func Markdown(w io.Writer, title string, entries []Entry, opts Options) error {
	common, entries := takeCommonGaps(entries)
	blocks := []string{"## " + inline(title)}
	for _, in := range fold(entries) {
		blocks = append(blocks, opts.markdownGroup("###", in.cause, in.cause.example())...)
		if len(in.victims) == 0 {
			continue
		}
		var victims []string
		for _, g := range in.victims {
			subject, details := g.heading()
			victims = append(victims, "- "+inline(subject+inBrackets(details)+": "+causesOf(g[0])))
		}
		blocks = append(blocks, "It affects "+in.victimCount()+":", strings.Join(victims, "\n"))
		blocks = append(blocks, opts.markdownGroup("####", in.victims[0], withoutRoot(in.victims[0].example()))...)
	}
	blocks = append(blocks, markdownGaps(common)...)
	_, err := io.WriteString(w, strings.Join(blocks, "\n\n")+"\n")
	return err
}

func (o Options) markdownGroup(level string, g group, example Entry) []string {
	subject, details := g.heading()
	blocks := []string{level + " " + inline(subject+": "+string(example.Verdict)+inBrackets(details))}
	for _, f := range example.Findings {
		blocks = append(blocks, "**"+inline(string(f.Cause))+"**: "+inline(f.Summary))
		if line := rootLine(f); line != "" {
			blocks = append(blocks, "Root cause: "+inline(line))
		}
		var facts, commands []string
		for _, e := range f.Evidence {
			facts = append(facts, fmt.Sprintf("%-7s %s", e.Source+":", e.Text))
		}
		for _, change := range f.Changes {
			facts = append(facts, "change: "+changeLine(change))
		}
		for _, command := range f.Next {
			commands = append(commands, o.command(command))
		}
		blocks = append(append(blocks, fenced("text", facts)...), fenced("sh", commands)...)
	}
	if len(g) > 1 {
		blocks = append(blocks, "Pods: "+inline(text.Few(g.names())))
	}
	return append(blocks, markdownGaps(example.Missing)...)
}

func markdownGaps(gaps diagnosis.Gaps) []string {
	if len(gaps) == 0 {
		return nil
	}
	return []string{"Not read: " + inline(strings.Join(gaps.Strings(), "; "))}
}

func inBrackets(details []string) string {
	if len(details) == 0 {
		return ""
	}
	return " (" + strings.Join(details, ", ") + ")"
}

var (
	markup    = regexp.MustCompile("[\\\\`*_\\[\\]<>&~$#|]")
	backticks = regexp.MustCompile("`+")
)

// inline keeps text from the cluster from becoming a link, an image or HTML.
func inline(s string) string { return markup.ReplaceAllString(text.Line(s), `\$0`) }

// fenced returns one code block, whose fence is longer than any in the lines, or none if there are no lines.
func fenced(language string, lines []string) []string {
	if len(lines) == 0 {
		return nil
	}
	fence, body := "```", ""
	for _, line := range lines {
		body += text.Line(line) + "\n"
	}
	for _, run := range backticks.FindAllString(body, -1) {
		fence = max(fence, run+"`")
	}
	return []string{fence + language + "\n" + body + fence}
}
