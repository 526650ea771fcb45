package replace

import (
	"context"
	"errors"
	"net/http"
	"testing"
	"testing/synctest"
	"time"

	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/model"
)

func (sc *scene) save() *lease {
	sc.t.Helper()
	sealed, err := seal(sc.rec)
	if err != nil {
		sc.t.Fatal(err)
	}
	held, err := saveRecord(sc.t.Context(), sc.c, sealed)
	if err != nil {
		sc.t.Fatal(err)
	}
	if _, err := saveRecord(sc.t.Context(), sc.c, sealed); !errors.Is(err, ErrRecordTaken) {
		sc.t.Fatalf("a second record: got %v", err)
	}
	return held
}

func TestALeaseIsTakenOnlyFromAProcessThatHasStopped(t *testing.T) {
	for name, test := range map[string]struct {
		holder  func(context.Context, *lease)
		refused bool
		after   time.Duration
	}{
		"at work": {func(ctx context.Context, l *lease) { l.keepRenewing(ctx) }, true, model.RenewInterval},
		"killed":  {func(context.Context, *lease) {}, false, model.LeaseDuration},
		"let go":  {func(ctx context.Context, l *lease) { l.keepRenewing(ctx); l.release(ctx) }, false, 0},
	} {
		synctest.Test(t, func(t *testing.T) {
			sc, began := newScene(t, toReplicas(4)), time.Now()
			test.holder(t.Context(), sc.save())
			_, err := sc.open()
			_, refused := errors.AsType[*model.RefusedError](err)
			waited := time.Since(began)
			if refused != test.refused || err != nil && !refused || waited < test.after || waited > test.after+time.Second {
				t.Errorf("%s: got %v after %s", name, err, waited)
			}
		})
	}
}

func TestOfTwoWhoWaitedOneGetsTheLease(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		sc := newScene(t, toReplicas(4))
		slept := sc.save()
		left, err := sc.open()
		if err != nil {
			t.Fatal(err)
		}
		if _, err := left.take(t.Context()); err != nil {
			t.Fatal(err)
		}
		if _, err := left.take(t.Context()); !errors.Is(err, ErrRecordTaken) {
			t.Errorf("the second: got %v", err)
		}
		if err := slept.write(t.Context()); !errors.Is(err, errLeaseLost) {
			t.Errorf("the first holder, woken: got %v", err)
		}
	})
}

func TestAHolderThatCannotRenewStopsBeforeAnotherMayTakeOver(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		sc, began := newScene(t, toReplicas(4)), time.Now()
		l := sc.save()
		sc.intercept(func(string) int { return http.StatusTooManyRequests })
		<-l.keepRenewing(t.Context()).Done()
		if waited := time.Since(began); waited >= model.LeaseDuration || waited <= model.RenewInterval {
			t.Errorf("it stopped after %s", waited)
		}
	})
}
