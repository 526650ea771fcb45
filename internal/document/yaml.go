package document

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"

	yamltree "go.yaml.in/yaml/v3"
	"sigs.k8s.io/yaml"
)

func splitYAML(text []byte) ([]Document, error) {
	// YAML ends a line at a lone CR too, so a separator after one must be seen.
	if bytes.IndexByte(text, '\r') >= 0 {
		text = bytes.ReplaceAll(bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n")), []byte("\r"), []byte("\n"))
	}
	var documents []Document
	start, startLine := 0, 1
	finish := func(end int) error {
		value, err := yamlToJSON(text[start:end])
		if err != nil {
			return locate(err, text[start:end], startLine)
		}
		if string(value) != "null" {
			documents = append(documents, Document{Line: startLine, JSON: value})
		}
		return nil
	}
	offset, number := 0, 0
	for line := range bytes.Lines(text) {
		number++
		if marker(line, "---") || marker(line, "...") {
			if err := finish(offset); err != nil {
				return nil, err
			}
			start, startLine = offset+len("---"), number
		} else if line[0] == '%' && len(bytes.TrimSpace(text[start:offset])) == 0 {
			// A directive, such as %YAML, belongs to no document.
			start, startLine = offset+len(line), number+1
		}
		offset += len(line)
	}
	return documents, finish(offset)
}

func marker(line []byte, mark string) bool {
	rest, found := bytes.CutPrefix(line, []byte(mark))
	return found && (len(rest) == 0 || strings.ContainsRune(" \t\r\n", rune(rest[0])))
}

// yamlToJSON converts as kubectl does, so that a file means the same to both.
func yamlToJSON(doc []byte) ([]byte, error) {
	usesAliases := bytes.Contains(doc, []byte("&")) && bytes.Contains(doc, []byte("*"))
	trimmed := bytes.TrimSpace(doc)
	if !usesAliases && !bytes.HasPrefix(trimmed, []byte("{")) && !bytes.HasPrefix(trimmed, []byte("[")) {
		return yaml.YAMLToJSONStrict(doc)
	}
	// The converter takes a key that overrides a merged one for a duplicate,
	// expands aliases of any size, and ignores whatever follows a closing brace.
	// Look at the tree first.
	var tree yamltree.Node
	decoder := yamltree.NewDecoder(bytes.NewReader(doc))
	if err := decoder.Decode(&tree); err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	if err := decoder.Decode(new(yamltree.Node)); err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	checker := treeChecker{sizes: map[*yamltree.Node]int{}}
	if _, err := checker.size(&tree); err != nil {
		return nil, err
	}
	return yaml.YAMLToJSON(doc)
}

type treeChecker struct {
	sizes  map[*yamltree.Node]int
	growth int
}

// size measures a node with its aliases expanded, and refuses duplicate keys.
func (c *treeChecker) size(node *yamltree.Node) (int, error) {
	if node.Kind == yamltree.AliasNode {
		if c.growth += c.sizes[node.Alias]; c.growth > maxAliasGrowth {
			return 0, fmt.Errorf("line %d: aliases expand to more than the limit of %d MiB", node.Line, maxAliasGrowth>>20)
		}
		return c.sizes[node.Alias], nil
	}
	const overhead = 8
	total := len(node.Value) + overhead
	keys := map[string]bool{}
	for i, child := range node.Content {
		if node.Kind == yamltree.MappingNode && i%2 == 0 && child.Kind == yamltree.ScalarNode && child.Value != "<<" {
			if keys[child.Value] {
				return 0, fmt.Errorf("line %d: key %q already set in map", child.Line, child.Value)
			}
			keys[child.Value] = true
		}
		size, err := c.size(child)
		if err != nil {
			return 0, err
		}
		total += size
	}
	if node.Anchor != "" {
		c.sizes[node] = total
	}
	return total, nil
}

var lineReference = regexp.MustCompile(`line (\d+): (.*)`)

// locate rewrites a parser's error as one line that counts from the top of the file.
func locate(err error, doc []byte, startLine int) error {
	match := lineReference.FindStringSubmatch(err.Error())
	if match == nil {
		return fmt.Errorf("line %d: %s", startLine, strings.TrimPrefix(err.Error(), "yaml: "))
	}
	reported, _ := strconv.Atoi(match[1])
	number := 0
	for line := range bytes.Lines(doc) {
		// For a tab, the parser may blame the line before it.
		if number++; (number == reported || number == reported+1) && bytes.HasPrefix(bytes.TrimLeft(line, " "), []byte("\t")) {
			return fmt.Errorf("line %d: indented with a tab; YAML needs spaces", startLine+number-1)
		}
	}
	problem := match[2]
	if key, found := strings.CutSuffix(problem, " already set in map"); found {
		problem = "duplicate " + key
	}
	return fmt.Errorf("line %d: %s", startLine+reported-1, problem)
}
