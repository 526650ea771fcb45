// Package parallel spreads the work on a stream over all processors, and keeps its order.
package parallel

import "runtime"

// window bounds the input that is being worked on, in bytes.
const window = 1 << 20

// Queue runs tasks at the same time, and hands their results to Use in the order of the tasks. Use
// is called only from within Add and Flush, so it needs no lock. A queue may be abandoned at any time.
type Queue[T any] struct {
	Use func(T) error

	pending []future[T]
	size    int
	// running keeps tasks from holding their memory while they wait for a processor.
	running chan struct{}
}

type future[T any] struct {
	result chan T
	size   int
}

// Add starts a task that works on size bytes. It returns the error of Use for an earlier one.
func (q *Queue[T]) Add(size int, task func() T) error {
	const overhead = 8 << 10
	next := future[T]{make(chan T, 1), size + overhead}
	if err := q.shrinkTo(window - next.size); err != nil {
		return err
	}
	if q.running == nil {
		q.running = make(chan struct{}, runtime.GOMAXPROCS(0))
	}
	go func(running chan struct{}) {
		running <- struct{}{}
		defer func() { <-running }()
		next.result <- task()
	}(q.running)
	q.pending = append(q.pending, next)
	q.size += next.size
	return nil
}

// Flush uses all results.
func (q *Queue[T]) Flush() error { return q.shrinkTo(0) }

func (q *Queue[T]) shrinkTo(size int) error {
	for len(q.pending) > 0 && q.size > size {
		oldest := q.pending[0]
		q.pending = q.pending[1:]
		q.size -= oldest.size
		if err := q.Use(<-oldest.result); err != nil {
			q.pending, q.size = nil, 0
			return err
		}
	}
	return nil
}
