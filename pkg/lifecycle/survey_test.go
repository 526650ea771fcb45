package lifecycle

import (
	"bytes"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer/protobuf"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"

	"github.com/kubectl-trio/kubectl-trio/pkg/client"
)

// standInServer serves ready-made pages of captured pods, one in 50 of them broken, and forbids
// everything else. It leaves only the client's work to measure.
func standInServer(t testing.TB, pods int) *httptest.Server {
	templates := map[string]*corev1.Pod{}
	for _, c := range captures(t) {
		if pod, _ := c.load(t); len(pod.OwnerReferences) > 0 {
			templates[c.causes] = pod
		}
	}
	codec := scheme.Codecs.EncoderForVersion(protobuf.NewSerializer(scheme.Scheme, scheme.Scheme), corev1.SchemeGroupVersion)
	var pages [][]byte
	for first := 0; first < pods; first += client.DefaultChunkSize {
		var list corev1.PodList
		for i := first; i < min(first+client.DefaultChunkSize, pods); i++ {
			pod := *templates["healthy"]
			if i%50 == 0 {
				pod = *templates["container-crash"]
			}
			pod.Name, pod.UID = fmt.Sprint("pod-", i), types.UID(fmt.Sprintf("%036d", i))
			list.Items = append(list.Items, pod)
		}
		if first+client.DefaultChunkSize < pods {
			list.Continue = strconv.Itoa(len(pages) + 1)
		}
		var page bytes.Buffer
		if err := codec.Encode(&list, &page); err != nil {
			t.Fatal(err)
		}
		pages = append(pages, page.Bytes())
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/api/v1/pods" || !strings.HasPrefix(r.Header.Get("Accept"), runtime.ContentTypeProtobuf) {
			w.WriteHeader(http.StatusForbidden)
			return
		}
		page, _ := strconv.Atoi(r.URL.Query().Get("continue"))
		w.Header().Set("Content-Type", runtime.ContentTypeProtobuf)
		_, _ = w.Write(pages[page])
	}))
	t.Cleanup(server.Close)
	return server
}

func surveyOf(t testing.TB, server *httptest.Server) *SurveyResult {
	c, err := client.New(&rest.Config{Host: server.URL}, client.Options{})
	if err != nil {
		t.Fatal(err)
	}
	result, err := Survey(t.Context(), c, SurveyOptions{})
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func TestSurveyKeepsOnlyUnwellPods(t *testing.T) {
	if got := surveyOf(t, standInServer(t, 1200)); got.Total != 1200 || len(got.Pods) != 24 || len(got.Missing) != 2 {
		t.Errorf("%d of %d pods, missing %q", len(got.Pods), got.Total, got.Missing)
	}
}

func TestSurveySuspectsPodsWhoseNodeIsNotListed(t *testing.T) {
	for name, c := range map[string]struct {
		node           string
		listed         bool
		listedAt       float64
		finished, want bool
	}{
		"removed":                {node: "n9", listed: true, listedAt: 60, want: true},
		"there":                  {node: "n1", listed: true, listedAt: 60},
		"joined after the list":  {node: "n9", listed: true},
		"nodes may not be read":  {node: "n9", listedAt: 60},
		"the pod had ended well": {node: "n9", listed: true, listedAt: 60, finished: true},
	} {
		s := newScene(t).ready(2)
		if s.pod.Spec.NodeName, s.evidence.Time = c.node, at(c.listedAt); c.finished {
			s.succeeded()
		}
		if got := (&collector{snapshot: &s.evidence, nodesListed: c.listed}).lacksNodeOf(s.pod); got != c.want {
			t.Errorf("%s: got %t", name, got)
		}
	}
}

func TestPeersFollowTheSnapshot(t *testing.T) {
	withPort := func(s *scene) *scene {
		s.main().Ports = []corev1.ContainerPort{{HostPort: 80}}
		return s
	}
	s := withPort(newScene(t)).unscheduled("0/1 nodes are available: 1 node(s) didn't have free ports for the requested pod ports.")
	for _, holder := range []string{"b", "a"} {
		s.add(withPort(newScene(t)).named(holder).ready(2).pod)
		expectFindings(t, s.diagnose().Findings, "unschedulable-host-port", "held by shop/"+holder)
	}
}

func TestPodsThatWaitForDifferentThingsAreNotMixedUp(t *testing.T) {
	s := newScene(t).unscheduled("0/1 nodes are available: 1 Insufficient cpu.")
	for _, c := range []struct{ cpu, largest string }{{"8", "4"}, {"9", "4"}, {"9", "6"}} {
		if c.largest != "4" {
			s.addNode("n2", c.largest)
		}
		s.main().Resources.Requests = cpus(c.cpu)
		expectFindings(t, s.diagnose().Findings, "unschedulable-resources", c.cpu+" cpu (the largest has "+c.largest)
	}
}

func BenchmarkUnschedulableAmong5000Nodes(b *testing.B) {
	s := newScene(b).unscheduled("0/5001 nodes are available: 1 Insufficient cpu, 5000 node(s) had untolerated taint(s).")
	for i := range 5000 {
		s.addNode(fmt.Sprint("node-", i), "64", taint("gpu", "yes"))
	}
	s.main().Resources.Requests = cpus("8")
	for b.Loop() {
		s.diagnose()
	}
}

func BenchmarkSurvey10000(b *testing.B) {
	server := standInServer(b, 10000)
	b.ReportAllocs()
	for b.Loop() {
		surveyOf(b, server)
	}
}
