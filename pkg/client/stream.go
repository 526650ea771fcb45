package client

import (
	"context"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
)

const (
	// watchLifetime bounds how long a connection that died silently can stall a wait.
	watchLifetime = 5 * time.Minute
	// startupPatience covers the moment in which a restarted API server refuses
	// requests, because it has not loaded its roles and CRDs yet.
	startupPatience = 15 * time.Second
)

// stream feeds one Store with a plain list and watch. Streaming lists are not
// used: behind a proxy that drops their closing bookmark they never finish.
type stream[T any] struct {
	watcher *Watcher
	store   *Store[T]
	query   Query

	// version is where to resume; empty means that a list is due.
	version   string
	listed    bool
	watched   bool
	refusedAt time.Time
}

func (s *stream[T]) run() {
	ctx := s.watcher.ctx
	pause := newBackoff()
	for {
		began, from := time.Now(), s.version
		err := s.listAndWatch(ctx)
		switch {
		case ctx.Err() != nil:
			return
		case err == nil:
		case expired(err) || apierrors.HasStatusCause(err, metav1.CauseTypeResourceVersionTooLarge):
			s.version = ""
		case s.worthRetrying(err):
			s.report(err, false)
		default:
			s.report(err, true)
			return
		}
		// In a burst of changes the server closes the watches that it cannot feed fast enough, again and again.
		if progressed := err == nil && s.version != from; progressed || time.Since(began) > time.Second {
			pause = newBackoff()
		}
		if !pause.sleep(ctx) {
			return
		}
	}
}

func (s *stream[T]) worthRetrying(err error) bool {
	if IsTransient(err) {
		// The first list has already been through Retry.
		return s.listed
	}
	if s.refusedAt.IsZero() {
		s.refusedAt = time.Now()
	}
	return s.watched && time.Since(s.refusedAt) < startupPatience
}

func (s *stream[T]) report(err error, final bool) {
	s.watcher.send(func() error { return s.store.setHealth(err, final) })
}

func (s *stream[T]) listAndWatch(ctx context.Context) error {
	c, kind := s.watcher.client, s.store.kind
	if s.version == "" {
		items, version, err := snapshot(ctx, c, kind, s.query)
		if err != nil {
			return err
		}
		s.version, s.listed = version, true
		s.watcher.send(func() error {
			s.store.replace(items)
			return s.store.setHealth(nil, false)
		})
	}

	api, err := kind.endpoint(c, s.query.Namespace)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, watchLifetime+30*time.Second)
	defer cancel()
	opts := s.query.options()
	opts.ResourceVersion = s.version
	opts.AllowWatchBookmarks = true
	opts.TimeoutSeconds = new(int64(watchLifetime.Seconds()))
	events, err := api.watch(ctx, opts)
	if err != nil {
		return kind.explain(err)
	}
	defer events.Stop()
	s.watched, s.refusedAt = true, time.Time{}
	s.report(nil, false)
	for event := range events.ResultChan() {
		err := s.deliver(event)
		// A watch that is cut is no outage until it cannot be opened again. Otherwise, behind
		// a proxy that cuts them often, several Stores might never be current together.
		if apierrors.HasStatusCause(err, "ClientWatchDecoding") && strings.Contains(err.Error(), "stream error") {
			break
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *stream[T]) deliver(event watch.Event) error {
	if event.Type == watch.Error {
		return apierrors.FromObject(event.Object)
	}
	position, err := meta.Accessor(event.Object)
	if err != nil {
		return err
	}
	// Once the object is sent, it belongs to another goroutine.
	version := position.GetResourceVersion()
	if event.Type != watch.Bookmark {
		obj, err := decode[T](event.Object)
		if err != nil {
			return err
		}
		s.watcher.send(func() error {
			if event.Type == watch.Deleted {
				s.store.remove(obj, false)
			} else {
				s.store.put(obj, false)
			}
			return nil
		})
	}
	s.version = version
	return nil
}
