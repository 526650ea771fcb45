package files

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/kubectl-trio/kubectl-trio/internal/document"
	"github.com/kubectl-trio/kubectl-trio/internal/text"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/evidence"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/files/describe"
)

const maxDescribeBytes = 128 << 20

// paste is a reader of the YAML and JSON in a text. It sets aside what terminals and tickets put
// around them, and leaves a blank line for each line that it takes, so that line numbers hold.
type paste struct {
	lines *bufio.Scanner
	out   []byte
	err   error
	// size counts all that was read, and line the lines.
	size, line int
	midLine    bool

	section section
	// margin is the indent of the current document, and separated is set if "---" came before it.
	margin    int
	separated bool
	// repeats is set if the current document started with apiVersion, as one appended to it would.
	repeats bool
	// firstProse is the first line that was none of the things that a paste knows.
	firstProse int
	// unread is the first line of prose that looks like part of an object, such as one with a CI log's stamp before it.
	unread int
	// quoted is set in a block that a mail or a ticket quotes with ">".
	quoted bool

	description bytes.Buffer
	described   *describe.Output
	log         *text.Tail
	logs        []pastedLog
}

type section int

const (
	inProse section = iota
	inYAML
	inJSON
	inDescription
	inFramedLog // of "kubectl cluster-info dump"
	inTypedLog  // the output of "kubectl logs"
)

func newPaste(r io.Reader) *paste { return &paste{lines: scanLines(r), separated: true} }

func (p *paste) Read(buffer []byte) (n int, err error) {
	for n < len(buffer) && (len(p.out) > 0 || p.err == nil) {
		if len(p.out) == 0 {
			p.advance()
		}
		copied := copy(buffer[n:], p.out)
		p.out = p.out[copied:]
		n += copied
	}
	if n == 0 {
		return 0, p.err
	}
	return n, nil
}

// advance takes one line, or the next part of a long one.
func (p *paste) advance() {
	if !p.lines.Scan() {
		p.err = cmp.Or(p.lines.Err(), io.EOF)
		return
	}
	line, continued := p.lines.Bytes(), p.midLine
	p.midLine = line[len(line)-1] != '\n'
	p.size += len(line)
	switch {
	case p.size > document.MaxFileSize:
		p.err = document.ErrFileTooLarge
	case p.description.Len() > maxDescribeBytes:
		p.err = fmt.Errorf("its descriptions are larger than the limit of %d MiB; save the pods with -o json", maxDescribeBytes>>20)
	}
	if bytes.IndexByte(line, '\x1b') >= 0 {
		line = colour.ReplaceAll(line, nil)
	}
	if len(line) == 0 {
		return
	}
	if !continued {
		p.line++
		line = p.classify(p.unquote(line))
	}
	switch p.section {
	case inYAML, inJSON:
		p.out = line
		return
	case inDescription:
		p.description.Write(line)
	case inFramedLog, inTypedLog:
		p.writeLog(line)
	}
	if !p.midLine {
		p.out = newline
	}
}

// classify moves to the section that a line belongs to, and returns what that section gets of it.
func (p *paste) classify(line []byte) []byte {
	switch p.section {
	case inFramedLog:
		return line
	case inYAML, inJSON:
		for range p.margin {
			line = bytes.TrimPrefix(line, []byte(" "))
		}
		if p.continuesDocument(line) {
			return line
		}
	}
	content := bytes.TrimLeft(line, " \t")
	command := prompt.FindSubmatch(line)
	switch {
	case p.startFramedLog(line):
		return nil
	case fence.Match(line):
		p.enter(inProse)
		p.separated = false
		return nil
	case p.section == inProse && p.separated && bytes.HasPrefix(content, []byte("#")): // a comment
	case p.section == inDescription && bytes.HasPrefix(line, []byte("      ")): // a container's own command
		return line
	case command != nil:
		p.enter(inProse)
		p.separated = false
		p.startTypedLog(strings.Fields(string(command[1])))
		return nil
	case p.section == inTypedLog, p.section == inDescription && !bytes.HasPrefix(line, apiVersion):
		return line
	case nameField.Match(content):
		p.enter(inDescription)
		return line
	}
	return p.startDocument(line, content)
}

// continuesDocument is asked about every line of a large file, and so starts with the common cases.
func (p *paste) continuesDocument(line []byte) bool {
	switch {
	case len(line) == 0 || line[0] <= ' ' || line[0] == '#':
		return true
	case p.section == inJSON:
		return strings.IndexByte(`{}[]",`, line[0]) >= 0 && !fence.Match(line) && (line[0] != '[' || !prompt.Match(line))
	case bytes.HasPrefix(line, []byte("- ")):
		return true
	case bytes.HasPrefix(line, apiVersion):
		return !p.repeats
	case isSeparator(line), fence.Match(line), nameField.Match(line), bytes.HasPrefix(line, []byte(frameStart)):
		return false
	}
	return anyKey.Match(line) && line[0] != '[' || !prompt.Match(line)
}

func isSeparator(line []byte) bool {
	return bytes.HasPrefix(line, []byte("---")) && (len(line) == 3 || line[3] <= ' ')
}

// startDocument takes a line for prose unless it looks like the start of an object. After prose it
// asks for more, since "fatal: no database" is YAML too.
func (p *paste) startDocument(line, content []byte) []byte {
	p.enter(inProse)
	p.margin = len(line) - len(content)
	if isSeparator(content) {
		p.separated = true
		content = bytes.TrimLeft(content[len("---"):], " \t")
	}
	oneLine := bytes.HasSuffix(bytes.TrimSpace(content), []byte("}"))
	switch {
	case len(bytes.TrimSpace(content)) == 0, content[0] == '#', content[0] == '%':
		return nil
	case jsonStart.Match(content) && (p.separated || !oneLine || bytes.Contains(content, []byte(`"kind"`))):
		p.section = inJSON
	case topKey.Match(content), p.separated && (anyKey.Match(content) || content[0] == '\r'):
		p.section, p.repeats = inYAML, bytes.HasPrefix(content, apiVersion)
	default:
		if p.firstProse == 0 {
			p.firstProse = p.line
		}
		if p.unread == 0 && objectKey.Match(content) {
			p.unread = p.line
		}
		p.separated = false
		return nil
	}
	p.separated = false
	return append([]byte("--- "), content...)
}

func (p *paste) enter(next section) {
	if p.section == inDescription {
		p.description.WriteString("\n")
	}
	p.endLog()
	p.section = next
}

// finish is called once the text has been read.
func (p *paste) finish() (err error) {
	p.enter(inProse)
	if !errors.Is(p.err, io.EOF) {
		return p.err
	}
	p.described, err = describe.Parse(p.description.String())
	p.lines, p.description = nil, bytes.Buffer{}
	return err
}

func (p *paste) holdsEvidence() bool { return p.described.HasPods() || len(p.logs) > 0 }

// store adds described pods and logs, once all objects are in the store.
func (p *paste) store(s *evidence.Store) {
	for _, described := range p.described.At(s.Time) {
		storeDescribed(s, described)
	}
	for _, log := range p.logs {
		log.store(s)
	}
}
