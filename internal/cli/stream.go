package cli

import (
	"encoding/json"
	"strings"

	"github.com/kubectl-trio/kubectl-trio/pkg/client"
)

// Stream prints for -w: all items at first, then each one that changes.
// Machine-readable formats get one object per change, as with kubectl.
type Stream[T any] struct {
	view   View[T]
	output *Output
	ref    func(T) client.Ref
	shown  map[client.Ref]string
	table  *table[T]
}

// Stream starts printing changes. ref tells the items apart.
func (v View[T]) Stream(o *Output, ref func(T) client.Ref) *Stream[T] {
	return &Stream[T]{view: v, output: o, ref: ref, table: newTable(o, v.Columns)}
}

// Update takes all current items, and prints those that look different from last time.
func (s *Stream[T]) Update(items []T) error {
	if s.shown == nil && len(items) == 0 && s.output.Human() && s.view.Empty != "" {
		s.output.app.Infof("%s", s.view.Empty)
	}
	var changed []T
	shown := make(map[client.Ref]string, len(items))
	for _, item := range items {
		look, err := s.look(item)
		if err != nil {
			return err
		}
		ref := s.ref(item)
		shown[ref] = look
		if s.shown[ref] != look {
			changed = append(changed, item)
		}
	}
	s.shown = shown
	if len(changed) == 0 {
		return nil
	}
	if s.output.Human() {
		return s.table.write(s.output.app.Out, changed)
	}
	for _, item := range changed {
		if err := s.view.PrintOne(s.output, item); err != nil {
			return err
		}
	}
	return nil
}

// look is the part of an item whose change is worth printing.
func (s *Stream[T]) look(item T) (string, error) {
	if len(s.table.columns) == 0 {
		data, err := json.Marshal(item)
		return string(data), err
	}
	var look strings.Builder
	for _, column := range s.table.columns {
		if !column.Clock {
			look.WriteString(column.Value(item))
		}
		look.WriteByte(0)
	}
	return look.String(), nil
}
