package diagnosis

import (
	"slices"

	"github.com/kubectl-trio/kubectl-trio/internal/text"
)

// Command is a suggested kubectl command. In JSON it is one string, quoted for a POSIX shell.
type Command struct {
	// Args follow "kubectl". They are unquoted, and hold no namespace flag.
	Args      []string
	Namespace string
	// Target is the object that the command needs, so that it can be dropped once that is gone.
	Target Target
	// Changes is set if the command changes the cluster.
	Changes bool
	// Pipe receives the command's output.
	Pipe *Command
	// Comment follows the command after a "#".
	Comment string
	// Saved is the whole line of a command that was read back from a file. It replaces all else.
	Saved string
}

// Target names an object in the namespace of its command.
type Target struct{ Kind, Name string }

// Kubectl starts a command. The namespace may be empty.
func Kubectl(namespace string, args ...string) Command {
	return Command{Args: args, Namespace: namespace}
}

// On names the object that the command needs.
func (c Command) On(kind, name string) Command {
	c.Target = Target{kind, name}
	return c
}

// Changing marks a command that changes the cluster.
func (c Command) Changing() Command {
	c.Changes = true
	return c
}

// Into pipes the command's output into another.
func (c Command) Into(next Command) Command {
	c.Pipe = &next
	return c
}

// Noting adds a comment.
func (c Command) Noting(comment string) Command {
	c.Comment = comment
	return c
}

// IsZero reports whether there is no command.
func (c Command) IsZero() bool { return len(c.Args) == 0 && c.Saved == "" }

// String is one line that is safe to print and to paste.
func (c Command) String() string { return c.Line() }

// Line is String with connection flags, such as --context, added to each kubectl in it.
func (c Command) Line(connection ...string) string {
	if len(c.Args) == 0 {
		return text.Line(c.Saved)
	}
	end := slices.Index(c.Args, "--")
	if end < 0 {
		end = len(c.Args)
	}
	var namespace []string
	if c.Namespace != "" {
		namespace = []string{"-n", c.Namespace}
	}
	line := text.Command(slices.Concat([]string{"kubectl"}, c.Args[:end], namespace, connection, c.Args[end:])...)
	if c.Pipe != nil {
		line += " | " + c.Pipe.Line(connection...)
	}
	if c.Comment != "" {
		line += "  # " + c.Comment
	}
	return text.Line(line)
}

// MarshalText makes the command a string in JSON.
func (c Command) MarshalText() ([]byte, error) { return []byte(c.String()), nil }

// UnmarshalText keeps the line as it was saved.
func (c *Command) UnmarshalText(line []byte) error {
	*c = Command{Saved: string(line)}
	return nil
}
