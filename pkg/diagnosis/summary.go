package diagnosis

import "github.com/kubectl-trio/kubectl-trio/internal/errtext"

// Saying ends the summary with what another program said, after a colon.
func (f Finding) Saying(message string) Finding { return f.Adding(": ", message) }

// Adding ends the summary with the joint and a message, unless that is empty. A long message is
// shortened around the fact that it reports, to the room that is left.
func (f Finding) Adding(joint, message string) Finding {
	const leastRoom = 120
	room := max(MaxText-len(f.Summary)-len(joint), leastRoom)
	if gist := errtext.GistWithin(message, room); gist != "" {
		f.Summary = fit(f.Summary + joint + gist)
	}
	return f
}
