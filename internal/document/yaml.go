package document

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
	"go.yaml.in/yaml/v3"
)

// pieceSize is how much of a List is parsed at once. No YAML library streams within a document,
// and a tree takes many times the memory of its text, so a List is cut between its items.
const pieceSize = 64 << 10

const itemsKey = "items:"

// piece is YAML that can be parsed on its own.
type piece struct {
	text []byte
	// line is the number of its first line.
	line      int
	continues bool
}

// readYAML reads up to the next separator of documents.
func (s *scanner) readYAML() error {
	current := piece{line: s.line}
	var list itemFinder
	anchored := false
	for s.fill() && (len(current.text) == 0 || !s.atMarker()) {
		// A later item may use an anchor, so the rest of the List has to stay with it.
		if s.lineStart && list.startsItem(s.chunk) && len(current.text) > pieceSize && !anchored {
			anchored = definesAnchor(current.text)
			if !anchored {
				current.continues = true
				if err := s.convert(current); err != nil {
					return err
				}
				current = piece{text: append(make([]byte, 0, pieceSize*5/4), itemsKey+"\n"...), line: s.line - 1}
			}
		}
		current.text = append(current.text, s.chunk...)
		s.chunk = nil
		if len(current.text) > maxObjectSize {
			return fmt.Errorf("line %d: %w", current.line, errObjectTooLarge)
		}
	}
	return s.convert(current)
}

// itemFinder follows the lines of a document whose top level has "items" in block style.
type itemFinder struct {
	inItems bool
	// dash is how an item starts, once the first has been seen.
	dash []byte
}

// startsItem reports whether a line starts an item other than the first.
func (f *itemFinder) startsItem(line []byte) bool {
	if f.inItems && f.dash != nil && line[0] == ' ' && !bytes.HasPrefix(line, f.dash) {
		return false
	}
	content := bytes.TrimLeft(line, space)
	isItem := len(content) > 1 && content[0] == '-' && content[1] <= ' '
	switch {
	case len(content) == 0 || content[0] == '#':
	case !f.inItems:
		*f = itemFinder{inItems: string(bytes.TrimRight(line, space)) == itemsKey}
	case isItem && f.dash == nil:
		f.dash = bytes.Clone(line[:len(line)-len(content)+1])
	case isItem && bytes.HasPrefix(line, f.dash):
		return true
	default:
		f.inItems = false
	}
	return false
}

func definesAnchor(text []byte) bool {
	// Most ampersands are in URLs and shell commands, and are not worth a second parse.
	likely := false
	for rest := text; !likely; {
		i := bytes.IndexByte(rest, '&')
		if i < 0 || i+1 == len(rest) {
			return false
		}
		likely = i > 0 && strings.IndexByte("[{,"+space, rest[i-1]) >= 0 && rest[i+1] != '&' && rest[i+1] > ' '
		rest = rest[i+1:]
	}
	var tree yaml.Node
	return yaml.Unmarshal(text, &tree) != nil || hasAnchor(&tree)
}

func hasAnchor(node *yaml.Node) bool {
	return node.Anchor != "" || slices.ContainsFunc(node.Content, hasAnchor)
}

// conversion is a piece as JSON. It has several documents only if its lines end in a lone CR.
type conversion struct {
	documents []Document
	continues bool
	err       error
}

func (s *scanner) convert(p piece) error {
	return s.converted.Add(len(p.text), func() conversion {
		result := conversion{continues: p.continues}
		decoder := yaml.NewDecoder(bytes.NewReader(p.text))
		for result.err == nil {
			var tree yaml.Node
			if err := decoder.Decode(&tree); errors.Is(err, io.EOF) {
				break
			} else if err != nil {
				result.err = p.locate(err)
				break
			}
			w := jsonWriter{firstLine: p.line, aliased: &s.aliased}
			result.err = w.document(&tree)
			if string(w.out) != "null" {
				result.documents = append(result.documents, Document{p.line + tree.Line - 1, w.out})
			}
		}
		return result
	})
}

func (s *scanner) useConverted(c conversion) error {
	if c.err != nil {
		return c.err
	}
	for _, doc := range c.documents {
		decoder := jsontext.NewDecoder(bytes.NewBuffer(doc.JSON), jsontext.AllowDuplicateNames(true))
		err := s.visit(part{Decoder: decoder, line: doc.Line, continues: c.continues, progress: func() {}})
		if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
			return fmt.Errorf("line %d: %w", doc.Line, syntax.Err)
		} else if err != nil {
			return err
		}
	}
	return nil
}

// locate counts the line of a parser's error from the top of the file, and names the usual slips.
func (p piece) locate(err error) error {
	problem, reported := strings.TrimPrefix(err.Error(), "yaml: "), 1
	if _, scanErr := fmt.Sscanf(problem, "line %d:", &reported); scanErr == nil {
		_, problem, _ = strings.Cut(problem, ": ")
	}
	number := 0
	for line := range bytes.Lines(p.text) {
		number++
		if err := badByte(line, nil); err != nil {
			return fmt.Errorf("line %d: %w", p.line+number-1, err)
		}
		// For a tab, the parser may blame the line before it.
		if (number == reported || number == reported+1) && bytes.HasPrefix(bytes.TrimLeft(line, " "), []byte("\t")) {
			return fmt.Errorf("line %d: indented with a tab; YAML needs spaces", p.line+number-1)
		}
	}
	return fmt.Errorf("line %d: %s", p.line+reported-1, problem)
}

// badByte blames the encoding if there is a byte that no UTF-8 text has.
func badByte(line []byte, otherwise error) error {
	switch {
	case bytes.IndexByte(line, 0) >= 0:
		return errNotText
	case !utf8.Valid(line):
		return errNotUTF8
	}
	return otherwise
}
