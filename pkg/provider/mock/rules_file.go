package mock

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/kubectl-trio/kubectl-trio/internal/document"
	"github.com/kubectl-trio/kubectl-trio/internal/text"
)

// rulesFile is a rules file as it is written. Each rule is decoded by itself, so that an error can name it.
type rulesFile struct {
	Seed  scalar            `json:"seed"`
	Pods  []json.RawMessage `json:"pods"`
	Nodes []json.RawMessage `json:"nodes"`
}

type writtenPodRule struct {
	Namespace   scalar            `json:"namespace"`
	Name        scalar            `json:"name"`
	Labels      map[string]scalar `json:"labels"`
	Selector    scalar            `json:"selector"`
	Image       scalar            `json:"image"`
	Probability scalar            `json:"probability"`
	Set         map[string]scalar `json:"set"`
}

type writtenNodeRule struct {
	Name        scalar `json:"name"`
	Zone        scalar `json:"zone"`
	Probability scalar `json:"probability"`
	Fail        scalar `json:"fail"`
	After       scalar `json:"after"`
	For         scalar `json:"for"`
}

// scalar is text that need not be quoted, as in exit-code: 3.
type scalar string

func (s *scalar) UnmarshalJSON(value []byte) error {
	switch {
	case bytes.HasPrefix(value, []byte(`"`)):
		return json.Unmarshal(value, (*string)(s))
	case string(value) == "null":
		return errors.New("a key has no value")
	case bytes.ContainsAny(value, "[{"):
		return fmt.Errorf("%s is not a single value", text.Clip(string(value), 60))
	}
	*s = scalar(value)
	return nil
}

// readRules returns no rules if no file is named.
func readRules(file string) (*rules, error) {
	if file == "" {
		return &rules{}, nil
	}
	content, err := document.ReadFile(file)
	if err != nil {
		return nil, err
	}
	return parseRules(file, content)
}

func parseRules(name string, content []byte) (*rules, error) {
	documents, err := document.Split(name, content)
	if err != nil {
		return nil, err
	}
	if len(documents) > 1 {
		return nil, fmt.Errorf("%s: line %d: a rules file is one document", name, documents[1].Line)
	}
	var file rulesFile
	for _, doc := range documents {
		if err := document.Decode(doc.JSON, &file); err != nil {
			return nil, fmt.Errorf("%s: %w; a rules file has a seed, and the lists pods and nodes", name, err)
		}
	}
	if len(file.Pods)+len(file.Nodes) == 0 {
		return nil, fmt.Errorf("%s: holds no rules under pods or nodes", name)
	}
	r := &rules{seed: string(file.Seed), pods: make([]podRule, len(file.Pods)), nodes: make([]nodeRule, len(file.Nodes))}
	for i, written := range file.Pods {
		if r.pods[i], err = parsePodRule(written); err != nil {
			return nil, fmt.Errorf("%s: pods[%d]: %w", name, i, err)
		}
	}
	for i, written := range file.Nodes {
		if r.nodes[i], err = parseNodeRule(written); err != nil {
			return nil, fmt.Errorf("%s: nodes[%d]: %w", name, i, err)
		}
	}
	return r, nil
}

func parsePodRule(value []byte) (rule podRule, err error) {
	var w writtenPodRule
	if err := decodeRule(value, &w); err != nil {
		return rule, fmt.Errorf("%w; a rule has namespace, name, labels, selector, image, probability and set", err)
	}
	rule = podRule{
		namespace: parseGlob(w.Namespace), name: parseGlob(w.Name), image: parseGlob(w.Image), values: texts(w.Set),
	}
	if rule.selector, err = parseSelector(string(w.Selector), texts(w.Labels)); err != nil {
		return rule, err
	}
	if len(rule.values) == 0 {
		return rule, errors.New("set is missing, so the rule does nothing")
	}
	for _, key := range slices.Sorted(maps.Keys(rule.values)) {
		if err := checkValue(key, rule.values[key]); err != nil {
			return rule, fmt.Errorf("set: %s: %w", key, err)
		}
	}
	rule.probability, err = parseProbability(w.Probability)
	return rule, err
}

// decodeRule refuses an empty filter, as a template leaves for an unset variable: it would match everything.
func decodeRule[T any](value []byte, into *T) error {
	var fields map[string]json.RawMessage
	if json.Unmarshal(value, &fields) != nil || fields == nil {
		return fmt.Errorf("%s is not a map", text.Clip(string(value), 60))
	}
	for _, key := range slices.Sorted(maps.Keys(fields)) {
		if written := string(fields[key]); written == "null" || written == `""` {
			return fmt.Errorf("%s is empty", key)
		}
	}
	return document.Decode(value, into)
}

func parseSelector(expression string, equal labels.Set) (labels.Selector, error) {
	selector, err := labels.Parse(expression)
	if err != nil {
		return nil, fmt.Errorf("selector: %w", err)
	}
	exact, err := labels.ValidatedSelectorFromSet(equal)
	if err != nil {
		return nil, fmt.Errorf("labels: %w", err)
	}
	requirements, _ := exact.Requirements()
	return selector.Add(requirements...), nil
}

func parseNodeRule(value []byte) (rule nodeRule, err error) {
	var w writtenNodeRule
	if err := decodeRule(value, &w); err != nil {
		return rule, fmt.Errorf("%w; a rule has name, zone, probability, fail, after and for", err)
	}
	rule = nodeRule{name: parseGlob(w.Name), zone: parseGlob(w.Zone)}
	if rule.state, err = parseNodeFailure(string(w.Fail)); err != nil {
		return rule, fmt.Errorf("fail: %w", err)
	}
	if rule.after, err = parseOptionalDuration(w.After); err != nil {
		return rule, fmt.Errorf("after: %w", err)
	}
	if rule.lasts, err = parseOptionalDuration(w.For); err != nil {
		return rule, fmt.Errorf("for: %w", err)
	}
	if w.For != "" && rule.lasts == 0 {
		return rule, errors.New("for: must be above 0; leave it out for a failure that lasts")
	}
	rule.probability, err = parseProbability(w.Probability)
	return rule, err
}

func parseOptionalDuration(value scalar) (time.Duration, error) {
	if value == "" {
		return 0, nil
	}
	return text.ParseDuration(string(value))
}

func parseProbability(value scalar) (float64, error) {
	if value == "" {
		return 1, nil
	}
	if p, err := strconv.ParseFloat(string(value), 64); err == nil && p >= 0 && p <= 1 {
		return p, nil
	}
	return 0, fmt.Errorf("probability: %q is not a number from 0 to 1, such as 0.25", value)
}

// parseGlob reads a pattern in which * stands for any text, slashes included.
func parseGlob(pattern scalar) glob {
	if pattern == "" {
		return glob{}
	}
	quoted := regexp.QuoteMeta(strings.ToValidUTF8(string(pattern), "?"))
	return glob{regexp.MustCompile("^" + strings.ReplaceAll(quoted, `\*`, ".*") + "$")}
}

func texts(values map[string]scalar) map[string]string {
	converted := make(map[string]string, len(values))
	for key, value := range values {
		converted[key] = string(value)
	}
	return converted
}
