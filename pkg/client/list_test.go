package client

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/pager"
)

func TestListsSeeEachObjectOnceThoughTokensExpire(t *testing.T) {
	want := []string{"pod-0", "pod-1", "pod-2", "pod-3", "pod-4"}
	for encoding, answer := range map[string]func(runtime.Object) (*http.Response, error){"json": jsonReply, "protobuf": protobufReply} {
		for _, expiring := range []string{"never", "2", "4"} {
			c := standIn(func(r *http.Request) (*http.Response, error) {
				if r.URL.Query().Get("continue") == expiring {
					return refusal(410, metav1.StatusReasonExpired)
				}
				return answer(pageOf(r, len(want)))
			}).connect(t, Options{ChunkSize: 2})

			var visited, listed []string
			err := Each(t.Context(), c, Pods, Query{}, func(pod *corev1.Pod) error {
				visited = append(visited, pod.Name)
				return nil
			})
			pods, listErr := List(t.Context(), c, Pods, Query{})
			for _, pod := range pods {
				listed = append(listed, pod.Name)
			}
			if !slices.Equal(visited, want) || !slices.Equal(listed, want) || err != nil || listErr != nil {
				t.Errorf("%s, token %s expires: visited %q (%v), listed %q (%v)", encoding, expiring, visited, err, listed, listErr)
			}
		}
	}
}

func TestPagesGrowUnlessTheObjectsAreLargeOrASizeIsSet(t *testing.T) {
	for name, tc := range map[string]struct {
		chunkSize int64
		podBytes  int
		want      []string
	}{
		"small objects": {0, 0, []string{"500", "5000"}},
		"large objects": {0, 20 << 10, []string{"500", "500", "500"}},
		"a size is set": {600, 0, []string{"600", "600"}},
		"no paging":     {-1, 0, []string{""}},
	} {
		var limits []string
		c := standIn(func(r *http.Request) (*http.Response, error) {
			limits = append(limits, r.URL.Query().Get("limit"))
			list := pageOf(r, 1100)
			for i := range list.Items {
				list.Items[i].Status.Message = strings.Repeat("x", tc.podBytes)
			}
			return protobufReply(list)
		}).connect(t, Options{ChunkSize: tc.chunkSize})
		pods, err := List(t.Context(), c, Pods, Query{})
		if err != nil || len(pods) != 1100 || !slices.Equal(limits, tc.want) {
			t.Errorf("%s: %d pods (%v) with the limits %q, want %q", name, len(pods), err, limits, tc.want)
		}
	}
}

func TestAListThatIsCutShortIsAnError(t *testing.T) {
	c := standIn(func(r *http.Request) (*http.Response, error) {
		whole := asProtobuf(pageOf(r, 10))
		return reply(http.StatusOK, runtime.ContentTypeProtobuf, bytes.NewReader(whole[:len(whole)/2]))
	}).connect(t, Options{})
	if pods, err := List(t.Context(), c, Pods, Query{}); err == nil {
		t.Errorf("got %d pods and no error", len(pods))
	}
}

type readerFunc func([]byte) (int, error)

func (f readerFunc) Read(p []byte) (int, error) { return f(p) }

// halted answers with half of a list, and goes on only if resume returns nil.
func halted(list *corev1.PodList, resume func() error) (*http.Response, error) {
	whole := asProtobuf(list)
	pause := readerFunc(func([]byte) (int, error) { return 0, cmp.Or(resume(), io.EOF) })
	return reply(http.StatusOK, runtime.ContentTypeProtobuf,
		io.MultiReader(bytes.NewReader(whole[:len(whole)/2]), pause, bytes.NewReader(whole[len(whole)/2:])))
}

func TestTheNextPageIsAskedForBeforeThisOneHasCome(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		asked := make(chan struct{})
		c := standIn(func(r *http.Request) (*http.Response, error) {
			if r.URL.Query().Has("continue") {
				close(asked)
				return protobufReply(pageOf(r, 600))
			}
			return halted(pageOf(r, 600), func() error { <-asked; return nil })
		}).connect(t, Options{})
		if pods, err := List(t.Context(), c, Pods, Query{}); len(pods) != 600 || err != nil {
			t.Errorf("got %d pods (%v)", len(pods), err)
		}
	})
}

func TestAPageThatIsReadAgainDecidesWhereTheNextStarts(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		tries := 0
		c := standIn(func(r *http.Request) (*http.Response, error) {
			list := pageOf(r, 700)
			if r.URL.Query().Has("continue") {
				return protobufReply(list)
			}
			if tries++; tries > 1 {
				return protobufReply(list)
			}
			list.Continue = "600"
			return halted(list, func() error { return io.ErrUnexpectedEOF })
		}).connect(t, Options{})
		if pods, err := List(t.Context(), c, Pods, Query{}); len(pods) != 700 || err != nil {
			t.Errorf("got %d pods (%v), want 700", len(pods), err)
		}
	})
}

func TestAReplyThatIsNoListIsAnError(t *testing.T) {
	for _, body := range [][]byte{nil, []byte("<html>Sign in</html>"), []byte("{}")} {
		c := standIn(func(*http.Request) (*http.Response, error) {
			return reply(http.StatusOK, "text/html", bytes.NewReader(body))
		}).connect(t, Options{})
		if pods, err := List(t.Context(), c, Pods, Query{}); !errors.Is(err, errNoList) {
			t.Errorf("%q gave %d pods and the error %v", body, len(pods), err)
		}
	}
}

func TestAWatchResumesAndListsAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var requests []string
		c := standIn(func(r *http.Request) (*http.Response, error) {
			if r.URL.Query().Get("watch") == "" {
				requests = append(requests, "list")
				// pod-1 and pod-200 have gone by the second list.
				return jsonReply(pageOf(r, map[bool]int{true: 2, false: 1}[len(requests) == 1]))
			}
			requests = append(requests, "watch "+r.URL.Query().Get("resourceVersion"))
			switch len(requests) {
			case 2:
				return watchReply("ADDED", new(numberedPod(200)))
			case 3:
				return nil, errRefused
			case 4:
				return watchReply("ERROR", failure(410, metav1.StatusReasonExpired))
			}
			<-r.Context().Done()
			return nil, r.Context().Err()
		}).connect(t, Options{})

		w := NewWatcher(t.Context(), c)
		var changes []string
		Track(w, Pods, Query{}, TrackOptions[corev1.Pod]{OnChange: func(change Change[corev1.Pod]) {
			changes = append(changes, fmt.Sprintf("%s deleted=%t", change.New.Name, change.Deleted))
		}})
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		_ = w.Until(ctx, func() (bool, error) { return false, nil })
		w.Stop()

		if want := []string{"list", "watch 100", "watch 201", "watch 201", "list", "watch 100"}; !slices.Equal(requests, want) {
			t.Errorf("requests %q, want %q", requests, want)
		}
		slices.Sort(changes)
		want := []string{"pod-0 deleted=false", "pod-1 deleted=false", "pod-1 deleted=true", "pod-200 deleted=false", "pod-200 deleted=true"}
		if !slices.Equal(changes, want) {
			t.Errorf("changes %q, want %q", changes, want)
		}
	})
}

func TestAWatchThatIsClosedBacksOffOnlyIfItBringsNothing(t *testing.T) {
	for _, bringsChanges := range []bool{true, false} {
		synctest.Test(t, func(t *testing.T) {
			watches := 0
			c := standIn(func(r *http.Request) (*http.Response, error) {
				if r.URL.Query().Get("watch") == "" {
					return jsonReply(pageOf(r, 1))
				}
				if watches++; bringsChanges {
					return watchReply("ADDED", new(numberedPod(200+watches)))
				}
				return reply(http.StatusOK, runtime.ContentTypeJSON, http.NoBody)
			}).connect(t, Options{})
			w := NewWatcher(t.Context(), c)
			Track(w, Pods, Query{}, TrackOptions[corev1.Pod]{})
			ctx, cancel := context.WithTimeout(t.Context(), 3*time.Second)
			defer cancel()
			_ = w.Until(ctx, func() (bool, error) { return false, nil })
			w.Stop()
			if bringsChanges && (watches < 50 || watches > 61) || !bringsChanges && watches > 7 {
				t.Errorf("with changes %t: %d watches in three seconds", bringsChanges, watches)
			}
		})
	}
}

func TestNoConditionIsJudgedOnStaleObjects(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := standIn(func(r *http.Request) (*http.Response, error) {
			if r.URL.Query().Get("watch") != "" {
				return nil, errRefused
			}
			return jsonReply(pageOf(r, 1))
		}).connect(t, Options{})
		w := NewWatcher(t.Context(), c)
		defer w.Stop()
		Track(w, Pods, Query{}, TrackOptions[corev1.Pod]{})
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		began := time.Now()
		if err := w.Until(ctx, func() (bool, error) { return time.Since(began) > 10*time.Second, nil }); err == nil {
			t.Error("the condition passed while the watch was down")
		}
	})
}

func FuzzProtobufPage(f *testing.F) {
	f.Add(asProtobuf(&corev1.PodList{Items: []corev1.Pod{numberedPod(1)}})[4:])
	f.Fuzz(func(t *testing.T, message []byte) {
		if uid := (Item[corev1.Pod]{Protobuf: message}).uid(); !bytes.Contains(message, uid) {
			t.Errorf("UID %q is not in the message", uid)
		}
		if head, ok := headOf(slices.Concat(protobufMagic, message)); ok && !bytes.Contains(message, []byte(head.Continue)) {
			t.Errorf("the token %q is not in the message", head.Continue)
		}
		p, _ := parsePage(slices.Concat(protobufMagic, message))
		_ = visitItems(p, func(item Item[corev1.Pod]) error {
			if !bytes.Contains(message, item.Protobuf) {
				t.Error("an item is not in the message")
			}
			_, err := item.DecodeLean()
			return err
		})
	})
}

// BenchmarkList shows why lists do not go through client-go's pager. The stand-in takes 10 ms for
// each page, as an API server does.
func BenchmarkList(b *testing.B) {
	pages := map[string][]byte{}
	c := standIn(func(r *http.Request) (*http.Response, error) {
		position := r.URL.Query().Get("continue")
		if pages[position] == nil {
			list := pageOf(r, 10_000)
			for i := range list.Items {
				list.Items[i].Spec.Containers = slices.Repeat([]corev1.Container{{Env: make([]corev1.EnvVar, 40), VolumeMounts: make([]corev1.VolumeMount, 10)}}, 3)
			}
			pages[position] = asProtobuf(list)
		}
		time.Sleep(10 * time.Millisecond)
		return reply(http.StatusOK, runtime.ContentTypeProtobuf, bytes.NewReader(pages[position]))
	}).connect(b, Options{ChunkSize: DefaultChunkSize})
	for name, list := range map[string]func() error{
		"pager": func() error {
			return pager.New(func(ctx context.Context, opts metav1.ListOptions) (runtime.Object, error) {
				return c.Kube.CoreV1().Pods("").List(ctx, opts)
			}).EachListItemWithAlloc(b.Context(), metav1.ListOptions{}, func(runtime.Object) error { return nil })
		},
		"Each": func() error { return Each(b.Context(), c, Pods, Query{}, func(*corev1.Pod) error { return nil }) },
		"EachItem": func() error {
			return EachItem(b.Context(), c, Pods, Query{}, func(Item[corev1.Pod]) error { return nil })
		},
	} {
		b.Run(name, func(b *testing.B) {
			if err := list(); err != nil {
				b.Fatal(err)
			}
			for b.Loop() {
				_ = list()
			}
		})
	}
}
