package document

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// Object is a document, or an item of a List or of an array. It may be any JSON value.
type Object struct {
	// APIVersion and Kind are its own, or those that a typed list, such as a PodList, gives its items.
	APIVersion, Kind string
	JSON             []byte
	// Document and Item count from 1. Item is 0 outside a list. Line is where the document starts.
	Document, Line, Item int
	// Unended is set for what is left of a List that has no kind, after its items have been visited.
	Unended bool
}

// Place says where the object is in the file of that name. The first document needs no line.
func (o Object) Place(name string) string {
	if o.Document > 1 {
		name = fmt.Sprintf("%s:%d", name, o.Line)
	}
	if o.Item > 0 {
		name = fmt.Sprintf("%s, item %d", name, o.Item)
	}
	return name
}

// Validate says why this is not a Kubernetes object.
func (o Object) Validate() error {
	switch {
	case o.JSON[0] != '{':
		return errors.New("not a Kubernetes object: expected fields such as apiVersion and kind")
	case o.Unended:
		return errors.New(`it has items but no "kind"; is the file cut short?`)
	case o.Kind == "":
		return errors.New(`not a Kubernetes object: it has no "kind"`)
	case o.APIVersion == "":
		return errors.New(`not a Kubernetes object: it has no "apiVersion"`)
	}
	return nil
}

// Objects hands each object of a UTF-8 text to visit, with Lists flattened. Only items that have to
// wait for the kind of their List are held in memory. Errors other than those of visit start with name.
func Objects(name string, text io.Reader, visit func(Object) error) error {
	var refusal error
	w := walker{visit: func(obj Object) error {
		refusal = visit(obj)
		return refusal
	}}
	err := stream(text, w.part)
	if refusal != nil {
		return refusal
	}
	return FileError(name, err)
}

type walker struct {
	visit   func(Object) error
	current part
	// place is that of the next object.
	place Object
	// open is a List of which more parts follow.
	open    *frame
	scratch []byte
}

// frame is what is known so far of a JSON object that is being read.
type frame struct {
	apiVersion, kind string
	isList           bool
	untyped          []Object
}

func (w *walker) part(p part) error {
	w.current = p
	top := w.open
	if top == nil {
		w.place = Object{Document: w.place.Document + 1, Line: p.line}
		if p.PeekKind() != '{' {
			return w.value(nil)
		}
		top = &frame{}
	}
	value, err := w.members(top)
	if err != nil || p.continues {
		w.open = top
		return err
	}
	w.open = nil
	return w.finish(top, value, nil)
}

// value reads one value, of which list, if there is one, may give the kind.
func (w *walker) value(list *frame) error {
	switch w.current.PeekKind() {
	case '[':
		_, err := w.current.ReadToken()
		for err == nil && w.current.PeekKind() != ']' {
			w.place.Item++
			err = w.value(list)
		}
		if err == nil {
			_, err = w.current.ReadToken()
		}
		return err
	case '{':
		var own frame
		value, err := w.members(&own)
		if err != nil {
			return err
		}
		return w.finish(&own, value, list)
	}
	value, err := w.current.ReadValue()
	if err != nil || value.Kind() == 'n' {
		return err
	}
	return w.finish(&frame{}, bytes.Clone(value), nil)
}

// members copies a JSON object, but for the items of a List, which it visits.
func (w *walker) members(f *frame) ([]byte, error) {
	start := len(w.scratch)
	defer func() { w.scratch = w.scratch[:start] }()
	w.scratch = append(w.scratch, '{')
	_, err := w.current.ReadToken()
	for err == nil && w.current.PeekKind() != '}' {
		err = w.member(f)
	}
	if err == nil {
		_, err = w.current.ReadToken()
	}
	value := bytes.TrimSuffix(w.scratch[start:], []byte(","))
	return append(append(make([]byte, 0, len(value)+1), value...), '}'), err
}

func (w *walker) member(f *frame) error {
	name, err := w.current.ReadValue()
	if err != nil {
		return err
	}
	var field *string
	switch string(name) {
	case `"kind"`:
		field = &f.kind
	case `"apiVersion"`:
		field = &f.apiVersion
	case `"items"`:
		// kubectl too takes for a List whatever has items, and it writes the kind after them.
		if f.kind == "" || strings.HasSuffix(f.kind, "List") {
			f.isList = true
			return w.value(f)
		}
	}
	w.scratch = append(append(w.scratch, name...), ':')
	value, err := w.current.ReadValue()
	w.scratch = append(append(w.scratch, value...), ',')
	if field != nil && value.Kind() == '"' {
		text, _ := jsontext.AppendUnquote(nil, value) // the decoder has checked it
		*field = string(text)
	}
	return err
}

func (w *walker) finish(f *frame, value []byte, list *frame) error {
	w.current.progress()
	if f.isList {
		for i, item := range f.untyped {
			f.untyped[i] = Object{}
			if err := w.visit(f.typed(item)); err != nil {
				return err
			}
		}
	}
	obj := w.place
	obj.APIVersion, obj.Kind, obj.JSON = f.apiVersion, f.kind, value
	switch {
	case f.isList && f.kind != "":
		return nil
	case f.isList: // kubectl writes the kind last, and YAML that is cut short still parses
		obj.Item, obj.Unended = 0, true
		return w.visit(obj)
	case obj.Kind != "" || list == nil:
		return w.visit(obj)
	case list.kind != "" && list.apiVersion != "":
		return w.visit(list.typed(obj))
	case len(list.untyped) == maxUntyped:
		return fmt.Errorf("more than the limit of %d items have no kind", maxUntyped)
	}
	list.untyped = append(list.untyped, obj)
	return nil
}

const maxUntyped = 1_000_000

// typed gives an item the kind that the API server leaves out.
func (f *frame) typed(item Object) Object {
	if kind, isList := strings.CutSuffix(f.kind, "List"); isList && kind != "" {
		item.APIVersion, item.Kind = f.apiVersion, kind
	}
	return item
}
