package client

import (
	"net"
	"net/http"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

var errRefused = &net.OpError{Op: "dial", Err: syscall.ECONNREFUSED}

func TestRetryIsAsPatientAsTheFaultDeserves(t *testing.T) {
	for name, tc := range map[string]struct {
		code      int32 // 0 is a refused connection
		lasts     time.Duration
		unreached bool
		gaveUp    time.Duration // negative if the request must succeed
	}{
		"a restart":            {lasts: 40 * time.Second, gaveUp: -1},
		"an outage":            {lasts: time.Hour, gaveUp: outagePatience},
		"a wrong address":      {lasts: time.Hour, unreached: true},
		"throttling":           {code: 429, lasts: 40 * time.Second, gaveUp: -1},
		"a broken webhook":     {code: 500, lasts: time.Hour, gaveUp: faultPatience},
		"a missing permission": {code: 403, lasts: time.Hour},
		"a wrong token":        {code: 401, lasts: time.Hour},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				began := time.Now()
				c := standIn(func(*http.Request) (*http.Response, error) {
					switch {
					case time.Since(began) >= tc.lasts:
						return jsonReply(new(numberedPod(0)))
					case tc.code == 0:
						return nil, errRefused
					}
					return refusal(tc.code, metav1.StatusReasonUnknown)
				}).connect(t, Options{})
				c.reached.Store(!tc.unreached)
				_, err := Get(t.Context(), c, Pods, "ns", "pod-0")
				if (err == nil) != (tc.gaveUp < 0) {
					t.Fatalf("got %v", err)
				}
				if took := time.Since(began); err != nil && (took < tc.gaveUp || took > tc.gaveUp*3/2) {
					t.Errorf("gave up after %s, want %s", took, tc.gaveUp)
				}
			})
		})
	}
}

func TestAnExpiredTokenGetsASecondTry(t *testing.T) {
	requests := 0
	c := standIn(func(*http.Request) (*http.Response, error) {
		requests++
		if requests == 1 {
			return refusal(401, metav1.StatusReasonUnauthorized)
		}
		return jsonReply(new(numberedPod(0)))
	}).connect(t, Options{})
	if _, err := Get(t.Context(), c, Pods, "ns", "pod-0"); err != nil {
		t.Error(err)
	}
}

func TestNowFollowsTheServer(t *testing.T) {
	for _, lead := range []time.Duration{0, 5 * time.Second, -time.Hour} {
		synctest.Test(t, func(t *testing.T) {
			c := standIn(func(*http.Request) (*http.Response, error) {
				response, err := jsonReply(new(numberedPod(0)))
				response.Header.Set("Date", time.Now().Add(lead).UTC().Format(http.TimeFormat))
				return response, err
			}).connect(t, Options{})
			if _, err := Get(t.Context(), c, Pods, "ns", "pod-0"); err != nil {
				t.Fatal(err)
			}
			if got := time.Until(c.Now()); (got-lead).Abs() > time.Second || (lead == 0 && got != 0) {
				t.Errorf("the server leads by %s, and the client says %s", lead, got)
			}
		})
	}
}
