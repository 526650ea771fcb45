package document

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	kubejson "sigs.k8s.io/json"
)

// Decode reads a document into a value as the API server would, refusing unknown and duplicate fields.
func Decode(value []byte, into any) error {
	problems, err := kubejson.UnmarshalStrict(value, into)
	if err != nil {
		// This decoder names no field for the error of a type such as a time or a quantity.
		return cmp.Or(withField(json.Unmarshal(value, into)), errors.New(strings.TrimPrefix(err.Error(), "json: ")))
	}
	if len(problems) == 0 {
		return nil
	}
	return errors.New(strings.ReplaceAll(errors.Join(problems...).Error(), "\n", ", "))
}

// DecodeKnown reads a document into a struct, and lists the fields that the struct lacks. It is
// several times as fast as [Decode] where there are none.
func DecodeKnown(value []byte, into any) (unknown []error, err error) {
	err = json.Unmarshal(value, into, json.RejectUnknownMembers(true))
	if err == nil {
		return nil, nil
	}
	if errors.Is(err, jsontext.ErrDuplicateName) {
		return nil, Decode(value, into)
	}
	unknown, err = kubejson.UnmarshalStrict(value, into)
	if err != nil {
		return nil, Decode(value, into)
	}
	return unknown, nil
}

// withField words the error of a value that has the wrong form, and is nil for any other.
func withField(err error) error {
	semantic, ok := errors.AsType[*json.SemanticError](err)
	if !ok || semantic.Err == nil || semantic.JSONPointer == "" || errors.Is(err, strconv.ErrSyntax) {
		return nil
	}
	var field strings.Builder
	for token := range semantic.JSONPointer.Tokens() {
		if _, err := strconv.Atoi(token); err == nil {
			field.WriteString("[" + token + "]")
		} else {
			field.WriteString("." + token)
		}
	}
	name := strings.TrimPrefix(field.String(), ".")
	if bad, ok := errors.AsType[*time.ParseError](err); ok {
		example := time.Date(2026, time.March, 1, 12, 0, 0, 0, time.UTC).Format(bad.Layout)
		return fmt.Errorf("%s: %q is not a time like %s", name, bad.Value, example)
	}
	return fmt.Errorf("%s: %s", name, strings.TrimPrefix(semantic.Err.Error(), "json: "))
}
