package document

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	strictjson "sigs.k8s.io/json"
)

// Document is one YAML document or JSON value of a file.
type Document struct {
	// Line is where it starts, from 1.
	Line int
	JSON []byte
}

// Split parses a stream of JSON values or YAML documents, leaving out empty
// ones. Errors call the text name.
func Split(name string, text []byte) ([]Document, error) {
	documents, err := split(text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	for _, doc := range documents {
		if nestedTooDeeply(doc.JSON) {
			return nil, fmt.Errorf("%s: line %d: nested more than %d levels deep", name, doc.Line, MaxDepth)
		}
	}
	return documents, nil
}

func split(text []byte) ([]Document, error) {
	if start := bytes.TrimSpace(text); len(start) == 0 || (start[0] != '{' && start[0] != '[') {
		return splitYAML(text)
	}
	documents, jsonErr := splitJSON(text)
	if jsonErr == nil {
		return documents, nil
	}
	// YAML's flow style starts with a brace too, as does JSON separated by "---".
	if documents, err := splitYAML(text); err == nil {
		return documents, nil
	}
	return nil, jsonErr
}

func splitJSON(text []byte) ([]Document, error) {
	var documents []Document
	line, counted := 1, int64(0)
	lineAt := func(offset int64) int {
		offset = min(max(offset, counted), int64(len(text)))
		line += bytes.Count(text[counted:offset], []byte("\n"))
		counted = offset
		return line
	}
	decoder := json.NewDecoder(bytes.NewReader(text))
	for {
		start := decoder.InputOffset()
		var raw json.RawMessage
		err := decoder.Decode(&raw)
		var syntax *json.SyntaxError
		switch {
		case errors.Is(err, io.EOF):
			return documents, nil
		case errors.As(err, &syntax):
			// A decoder's offsets skip the space between values; Unmarshal's are exact.
			errors.As(json.Unmarshal(text[start:], &raw), &syntax)
			return nil, fmt.Errorf("line %d: %w", lineAt(start+syntax.Offset-1), err)
		case err != nil:
			return nil, fmt.Errorf("line %d: the JSON ends early; is the file cut short?", lineAt(int64(len(text))))
		}
		documents = append(documents, Document{Line: lineAt(decoder.InputOffset() - int64(len(raw))), JSON: raw})
	}
}

func nestedTooDeeply(value []byte) bool {
	depth, inString := 0, false
	for i := 0; i < len(value); i++ {
		switch c := value[i]; {
		case inString && c == '\\':
			i++
		case c == '"':
			inString = !inString
		case inString:
		case c == '{' || c == '[':
			if depth++; depth > MaxDepth {
				return true
			}
		case c == '}' || c == ']':
			depth--
		}
	}
	return false
}

// Decode reads a document into a value, refusing unknown and duplicate fields.
func Decode(value []byte, into any) error {
	problems, err := strictjson.UnmarshalStrict(value, into)
	if err != nil {
		return errors.New(strings.TrimPrefix(err.Error(), "json: "))
	}
	if len(problems) == 0 {
		return nil
	}
	messages := make([]string, len(problems))
	for i, problem := range problems {
		messages[i] = problem.Error()
	}
	return errors.New(strings.Join(messages, ", "))
}
