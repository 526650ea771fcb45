package retire

import (
	"errors"
	"fmt"
	"slices"
)

// firstOf keeps the error of a bulk operation to one line.
func firstOf(outcomes []error) error {
	failures := slices.DeleteFunc(slices.Clone(outcomes), func(err error) bool { return err == nil })
	if len(failures) < 2 {
		return errors.Join(failures...)
	}
	return fmt.Errorf("%w (and %d more failures)", failures[0], len(failures)-1)
}

func indexes[T any](items []T) []int {
	all := make([]int, len(items))
	for i := range all {
		all[i] = i
	}
	return all
}

func pointers[T any](items []T) []*T {
	all := make([]*T, len(items))
	for i := range items {
		all[i] = &items[i]
	}
	return all
}
