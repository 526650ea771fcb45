package inputs

import "strings"

// expand replaces each $(NAME) that lookUp knows and turns $$ into $. Anything
// else stays as written, and what is put in is not expanded again.
func expand(s string, lookUp func(name string) (string, bool)) string {
	var out strings.Builder
	// Searching only up to the last bracket keeps a run of "$(" linear.
	closable := len(s) - strings.LastIndexByte(s, ')') - 1
	for {
		before, after, found := strings.Cut(s, "$")
		out.WriteString(before)
		switch {
		case !found:
			return out.String()
		case strings.HasPrefix(after, "$"):
			out.WriteByte('$')
			s = after[1:]
		case strings.HasPrefix(after, "(") && len(after) > closable:
			var name string
			name, s, _ = strings.Cut(after[1:], ")")
			if value, ok := lookUp(name); ok {
				out.WriteString(value)
			} else {
				out.WriteString("$(" + name + ")")
			}
		default:
			out.WriteByte('$')
			s = after
		}
	}
}
