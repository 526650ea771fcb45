package collect

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer/protobuf"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"

	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/evidence"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/internal/scene"
)

// incident is a stand-in server for pods, their events and their logs. It sends the second of two pages of
// pods only once the events have been asked for.
type incident struct {
	pages      [2][]corev1.Pod
	events     corev1.EventList
	eventLists atomic.Int32
}

func (in *incident) add(page int, s *scene.Scene) {
	in.pages[page] = append(in.pages[page], *s.Pod)
	for e := range s.Snapshot.AllEvents() {
		in.events.Items = append(in.events.Items, *e)
	}
}

func (in *incident) survey(t *testing.T, opts SurveyOptions) lifecycle.ScopeDiagnosis {
	codec := scheme.Codecs.EncoderForVersion(protobuf.NewSerializer(scheme.Scheme, scheme.Scheme), corev1.SchemeGroupVersion)
	eventsAsked := make(chan struct{})
	noteEventsAsked := sync.OnceFunc(func() { close(eventsAsked) })
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var list runtime.Object
		switch path := r.URL.Path; {
		case strings.HasSuffix(path, "/log") && strings.Contains(path, "/arm-"):
			_, _ = io.WriteString(w, "exec /app: exec format error\n")
		case strings.HasSuffix(path, "/log"):
			_, _ = io.WriteString(w, "fatal: boom\n")
		case path == "/api/v1/events":
			in.eventLists.Add(1)
			noteEventsAsked()
			list = &in.events
		case path != "/api/v1/pods":
			w.WriteHeader(http.StatusForbidden)
		case r.URL.Query().Has("fieldSelector"):
			running := func(pod corev1.Pod) bool { return pod.Status.Phase != corev1.PodSucceeded }
			list = &corev1.PodList{Items: slices.DeleteFunc(slices.Concat(in.pages[:]...), running)}
		case r.URL.Query().Has("continue"):
			select {
			case <-eventsAsked:
			case <-r.Context().Done():
			}
			list = &corev1.PodList{Items: in.pages[1]}
		default:
			list = &corev1.PodList{ListMeta: metav1.ListMeta{Continue: "rest"}, Items: in.pages[0]}
		}
		if list != nil {
			w.Header().Set("Content-Type", runtime.ContentTypeProtobuf)
			_ = codec.Encode(list.DeepCopyObject(), w)
		}
	}))
	defer server.Close()
	c, err := client.New(&rest.Config{Host: server.URL}, client.Options{})
	if err != nil {
		t.Fatal(err)
	}
	result, err := Survey(t.Context(), c, opts)
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func TestSurveyOfAnIncidentGivesEachPodItsOwnEvidence(t *testing.T) {
	const bare = maxLogReads + 50
	in := &incident{}
	in.add(0, scene.New(t).Named("finished").Succeeded())
	for i := range bare {
		in.add(0, scene.New(t).Named(fmt.Sprint("bare-", i)).Looping("Error", 1))
	}
	for i := range 3 {
		in.add(1, scene.New(t).OwnedBy(evidence.JobKind, "arm").Named(fmt.Sprint("arm-", i)).Looping("Error", 1))
	}
	in.add(1, scene.New(t).Named("probed").Looping("Error", 137).Event(99, "Killing/main", "Container main failed liveness probe"))
	in.add(1, scene.New(t).Named("evicted").Succeeded().Event(50, "Evicted", "The node was low on resource: memory."))
	namesake := scene.New(t).Named("evicted").Ready(2)
	namesake.Pod.Namespace, namesake.Pod.UID = "other", "uid-namesake"
	in.add(1, namesake)

	got := in.survey(t, SurveyOptions{All: true})

	unread := diagnosis.Gap{What: "log of main", Why: tooManyLogs}
	counts := map[string]int{}
	for _, d := range got.Unwell {
		kind, _, _ := strings.Cut(d.Metadata.Name, "-")
		quoted := strings.Contains(d.Findings[0].Summary, "boom")
		counts[fmt.Sprintf("%s %s quoted=%t unread=%t", kind, d.Findings[0].Cause, quoted, slices.Contains(d.Missing, unread))]++
	}
	want := map[string]int{
		"bare container-crash quoted=true unread=false":           maxLogReads,
		"bare container-crash quoted=false unread=true":           bare - maxLogReads,
		"arm command-not-runnable quoted=false unread=false":      3,
		"probed liveness-probe-failed quoted=false unread=true":   1,
		"evicted evicted-node-pressure quoted=false unread=false": 1,
	}
	if fmt.Sprint(counts) != fmt.Sprint(want) {
		t.Errorf("got %v\nwant %v", counts, want)
	}
	var well []string
	for _, d := range got.Well {
		well = append(well, d.Metadata.String())
	}
	if want := []string{"shop/finished", "other/evicted"}; !slices.Equal(well, want) {
		t.Errorf("the well pods are %q, want %q", well, want)
	}
	if lists := in.eventLists.Load(); lists != 1 {
		t.Errorf("the events were listed %d times", lists)
	}
}
