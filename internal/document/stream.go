package document

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync/atomic"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/kubectl-trio/kubectl-trio/internal/parallel"
)

const space = " \t\r\n"

// Document is one YAML document or JSON value of a file.
type Document struct {
	// Line is where it starts, from 1.
	Line int
	JSON []byte
}

// Split parses a small file, leaving out empty documents. Errors call the text name.
func Split(name string, text []byte) ([]Document, error) {
	var documents []Document
	err := stream(bytes.NewReader(text), func(p part) error {
		value, err := p.ReadValue()
		documents = append(documents, Document{p.line, bytes.Clone(value)})
		return err
	})
	return documents, FileError(name, err)
}

// part is a document, or a piece of a long YAML List. Its decoder stands before one value.
type part struct {
	*jsontext.Decoder
	line int
	// continues is set if more items of the same List follow.
	continues bool
	// progress is to be called after each object, for the limit on an object's size.
	progress func()
}

// scanner goes through a text line by line. A long line comes in several chunks.
type scanner struct {
	in    *bufio.Reader
	chunk []byte
	// line is the number of the chunk's line, and lineStart is set if the chunk starts it.
	line                 int
	lineStart, lineEnded bool
	err                  error

	visit     func(part) error
	converted parallel.Queue[conversion]
	aliased   atomic.Int64
}

// stream hands each document of a UTF-8 text to visit, in order.
func stream(text io.Reader, visit func(part) error) error {
	s := &scanner{in: bufio.NewReader(Limit(text, MaxFileSize, ErrFileTooLarge)), lineEnded: true, visit: visit}
	s.converted.Use = s.useConverted
	for s.skipToDocument() {
		read := s.readYAML
		if s.atJSON() {
			read = s.readJSON
		}
		if err := read(); err != nil {
			return s.failure(err)
		}
	}
	return s.failure(s.converted.Flush())
}

// failure prefers the reader's error, which makes the text look cut short.
func (s *scanner) failure(err error) error {
	if s.err != nil && !errors.Is(s.err, io.EOF) {
		return s.err
	}
	return err
}

// fill makes sure that there is a chunk, unless the text has ended.
func (s *scanner) fill() bool {
	if len(s.chunk) > 0 || s.err != nil {
		return len(s.chunk) > 0
	}
	chunk, err := s.in.ReadSlice('\n')
	s.chunk, s.lineStart, s.lineEnded = chunk, s.lineEnded, err == nil
	if s.lineStart {
		s.line++
	}
	if err != nil && !errors.Is(err, bufio.ErrBufferFull) {
		s.err = err
	}
	return len(chunk) > 0
}

func (s *scanner) skipLine() {
	for s.chunk = nil; !s.lineEnded && s.fill(); {
		s.chunk = nil
	}
}

// atMarker reports whether the chunk starts with a separator of documents.
func (s *scanner) atMarker() bool {
	c := s.chunk
	return s.lineStart && len(c) >= 3 && (string(c[:3]) == "---" || string(c[:3]) == "...") && (len(c) == 3 || c[3] <= ' ')
}

// skipToDocument passes separators, comments and directives.
func (s *scanner) skipToDocument() bool {
	for s.fill() {
		if s.atMarker() {
			s.chunk = bytes.TrimLeft(s.chunk[len("---"):], " \t")
		}
		// YAML ends a line at a lone CR too.
		first, rest, _ := bytes.Cut(s.chunk, []byte("\r"))
		switch content := bytes.TrimLeft(first, space); {
		case len(content) > 0 && content[0] != '#' && first[0] != '%':
			return true
		case len(rest) > 0:
			s.chunk = rest
		default:
			s.skipLine()
		}
	}
	return false
}

// atJSON tells JSON from YAML's flow style by the quote before the first key.
func (s *scanner) atJSON() bool {
	const look = 256
	if start := bytes.TrimLeft(s.chunk, space); start[0] != '{' && start[0] != '[' {
		return false
	}
	s.chunk = bytes.Clone(s.chunk) // Peek moves the buffer
	next, _ := s.in.Peek(look)
	start := bytes.TrimLeft(slices.Concat(s.chunk, next), "[{"+space)
	return len(start) == 0 || bytes.ContainsAny(start[:1], `"]}`)
}

func (s *scanner) readJSON() error {
	if err := s.converted.Flush(); err != nil {
		return err
	}
	text := &jsonText{scanner: s, reached: s.line}
	decoder := jsontext.NewDecoder(text, jsontext.AllowDuplicateNames(true)) // whoever decodes an object refuses them
	// lineOf takes the end of what the decoder has buffered, and says on which line that starts.
	lineOf := func(unread []byte) int { return text.reached - bytes.Count(unread, []byte("\n")) }
	var err error
	for err == nil && decoder.PeekKind() != 0 {
		line := lineOf(bytes.TrimLeft(decoder.UnreadBuffer(), space))
		err = s.visit(part{Decoder: decoder, line: line, progress: func() { text.held = 0 }})
	}
	if err == nil {
		_, err = decoder.ReadToken()
	}
	syntax, isSyntax := errors.AsType[*jsontext.SyntacticError](err)
	switch {
	case errors.Is(err, errObjectTooLarge):
		return fmt.Errorf("line %d: %w", lineOf(decoder.UnreadBuffer()), errObjectTooLarge)
	case errors.Is(err, io.ErrUnexpectedEOF):
		return fmt.Errorf("line %d: the JSON ends early; is the file cut short?", s.line)
	case isSyntax:
		offset := int(syntax.ByteOffset - decoder.InputOffset())
		unread := decoder.UnreadBuffer()
		rest := unread[min(max(offset, 0), len(unread)):]
		_, size := utf8.DecodeRune(rest)
		return fmt.Errorf("line %d: %w", lineOf(rest), badByte(rest[:size], syntax.Err))
	case errors.Is(err, io.EOF):
		return nil
	}
	return err
}

// jsonText reads up to the next separator of documents.
type jsonText struct {
	*scanner
	// reached is the line that reading has got to.
	reached int
	// held counts the bytes since the last whole object.
	held int
}

func (t *jsonText) Read(p []byte) (n int, err error) {
	if t.held > maxObjectSize {
		return 0, errObjectTooLarge
	}
	for n < len(p) && t.fill() && !t.atMarker() {
		if t.lineStart && t.chunk[0] == '#' {
			t.skipLine()
			t.chunk = []byte("\n")
		}
		copied := copy(p[n:], t.chunk)
		t.chunk, t.lineStart = t.chunk[copied:], false
		n += copied
		if p[n-1] == '\n' {
			t.reached++
		}
	}
	t.held += n
	if n == 0 {
		return 0, io.EOF
	}
	return n, nil
}
