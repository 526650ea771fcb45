package document

import (
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"go.yaml.in/yaml/v3"
)

// jsonWriter writes a parsed YAML document as JSON, with the meaning that kubectl gives it. It
// stands in for sigs.k8s.io/yaml, which expands aliases of any size, takes a key that overrides a
// merged one for a duplicate, and is slower: see BenchmarkYAML.
type jsonWriter struct {
	out       []byte
	firstLine int
	// aliased counts the bytes that aliases add to the whole file.
	aliased *atomic.Int64
	sizes   map[*yaml.Node]int
}

func (w *jsonWriter) errorf(at *yaml.Node, format string, args ...any) error {
	return fmt.Errorf("line %d: %s", w.firstLine+at.Line-1, fmt.Sprintf(format, args...))
}

func (w *jsonWriter) document(tree *yaml.Node) error {
	w.sizes = map[*yaml.Node]int{}
	if _, err := w.measure(tree); err != nil {
		return err
	}
	return w.value(tree.Content[0])
}

// measure gives the size of a node with its aliases expanded, before anything is.
func (w *jsonWriter) measure(node *yaml.Node) (int, error) {
	if node.Kind == yaml.AliasNode {
		size, known := w.sizes[node.Alias]
		if !known {
			return 0, w.errorf(node, "the anchor %q does not end before its alias", node.Value)
		}
		if w.aliased.Add(int64(size)) > maxAliasGrowth {
			return 0, w.errorf(node, "aliases expand to more than the limit of %d MiB", maxAliasGrowth>>20)
		}
		return size, nil
	}
	const overhead = 8
	total := len(node.Value) + overhead
	for _, child := range node.Content {
		size, err := w.measure(child)
		if err != nil {
			return 0, err
		}
		total += size
	}
	if node.Anchor != "" {
		w.sizes[node] = total
	}
	return total, nil
}

func resolve(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}

func (w *jsonWriter) value(node *yaml.Node) (err error) {
	switch node = resolve(node); node.Kind {
	case yaml.SequenceNode:
		w.out = append(w.out, '[')
		for i, item := range node.Content {
			w.separate(i)
			if err := w.value(item); err != nil {
				return err
			}
		}
		w.out = append(w.out, ']')
	case yaml.MappingNode:
		return w.mapping(node)
	default:
		w.out, err = w.appendScalar(w.out, node)
	}
	return err
}

func (w *jsonWriter) separate(index int) {
	if index > 0 {
		w.out = append(w.out, ',')
	}
}

type member struct {
	key   string
	value *yaml.Node
}

func (w *jsonWriter) mapping(node *yaml.Node) error {
	members, err := w.members(node)
	if err != nil {
		return err
	}
	w.out = append(w.out, '{')
	for i, m := range members {
		w.separate(i)
		w.out, _ = jsontext.AppendQuote(w.out, m.key) // the parser has checked the encoding
		w.out = append(w.out, ':')
		if err := w.value(m.value); err != nil {
			return err
		}
	}
	w.out = append(w.out, '}')
	return nil
}

// members resolves merges. As in kubectl, whatever is written later wins.
func (w *jsonWriter) members(node *yaml.Node) ([]member, error) {
	members := make([]member, 0, len(node.Content)/2)
	positions, written := map[string]int{}, map[string]bool{}
	put := func(m member) {
		if i, known := positions[m.key]; known {
			members[i] = m
			return
		}
		positions[m.key] = len(members)
		members = append(members, m)
	}
	for pair := range slices.Chunk(node.Content, 2) {
		if pair[0].Tag == "!!merge" {
			merged, err := w.merged(pair[1])
			if err != nil {
				return nil, err
			}
			for _, m := range merged {
				put(m)
			}
			continue
		}
		key, err := w.key(resolve(pair[0]))
		switch {
		case err != nil:
			return nil, err
		case written[key] && (key == "apiVersion" || key == "kind"):
			return nil, w.errorf(pair[0], `duplicate key %q; two objects need a line of "---" between them`, key)
		case written[key]:
			return nil, w.errorf(pair[0], "duplicate key %q", key)
		}
		written[key] = true
		put(member{key, pair[1]})
	}
	return members, nil
}

// merged lists the members that "<<" brings in, those that win last.
func (w *jsonWriter) merged(node *yaml.Node) ([]member, error) {
	sources := []*yaml.Node{node}
	if node.Kind == yaml.SequenceNode {
		sources = node.Content
	}
	var all []member
	for _, source := range slices.Backward(sources) {
		if resolve(source).Kind != yaml.MappingNode {
			return nil, w.errorf(source, "only a mapping can be merged")
		}
		members, err := w.members(resolve(source))
		if err != nil {
			return nil, err
		}
		all = append(all, members...)
	}
	return all, nil
}

func (w *jsonWriter) key(node *yaml.Node) (string, error) {
	switch {
	case node.Kind != yaml.ScalarNode || node.Tag == "!!null":
		return "", w.errorf(node, "a key must be text")
	case isText(node):
		return node.Value, nil
	}
	literal, err := w.appendScalar(nil, node)
	return string(literal), err
}

// booleans are those of YAML 1.1, which kubectl reads.
var booleans = map[string]string{
	"y": "true", "Y": "true", "yes": "true", "Yes": "true", "YES": "true", "on": "true", "On": "true", "ON": "true",
	"n": "false", "N": "false", "no": "false", "No": "false", "NO": "false", "off": "false", "Off": "false", "OFF": "false",
}

func isText(node *yaml.Node) bool {
	switch node.Tag {
	case "!!null", "!!bool", "!!int", "!!float", "!!binary":
		return false
	}
	return node.Style != 0 || len(node.Value) > len("yes") || booleans[node.Value] == ""
}

func (w *jsonWriter) appendScalar(out []byte, node *yaml.Node) ([]byte, error) {
	if isText(node) {
		return jsontext.AppendQuote(out, node.Value)
	}
	if literal := booleans[node.Value]; literal != "" {
		return append(out, literal...), nil
	}
	var value any
	var literal []byte
	err := node.Decode(&value)
	if err == nil {
		literal, err = json.Marshal(value, jsontext.AllowInvalidUTF8(true))
	}
	if err != nil {
		return nil, w.errorf(node, "%q is no value that JSON can hold; put it in quotes", node.Value)
	}
	return append(out, literal...), nil
}
