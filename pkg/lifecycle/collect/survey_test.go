package collect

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
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/internal/scene"
)

// standInServer serves ready-made pages of captured pods, some of them broken, and forbids
// everything else. It leaves only the client's work to measure.
func standInServer(t testing.TB, pods, brokenEvery int) *httptest.Server {
	templates := map[string]*corev1.Pod{}
	for _, c := range scene.Captures(t, "../testdata/captures") {
		if pod, _ := c.Load(t); len(pod.OwnerReferences) > 0 {
			templates[c.Causes] = pod
		}
	}
	codec := scheme.Codecs.EncoderForVersion(protobuf.NewSerializer(scheme.Scheme, scheme.Scheme), corev1.SchemeGroupVersion)
	var pages [][]byte
	for first := 0; first < pods; first += client.DefaultChunkSize {
		var list corev1.PodList
		for i := first; i < min(first+client.DefaultChunkSize, pods); i++ {
			pod := *templates["healthy"]
			if i%brokenEvery == 0 {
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

func surveyOf(t testing.TB, server *httptest.Server) lifecycle.ScopeDiagnosis {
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
	if got := surveyOf(t, standInServer(t, 1200, 50)); got.PodCount != 1200 || len(got.Unwell) != 24 || !got.Missing.Forbids("deployments") {
		t.Errorf("%d of %d pods, missing %q", len(got.Unwell), got.PodCount, got.Missing)
	}
}

func BenchmarkSurvey10000(b *testing.B) {
	for _, broken := range []int{200, 5000} {
		b.Run(fmt.Sprint(broken, " broken"), func(b *testing.B) {
			server := standInServer(b, 10000, 10000/broken)
			b.ReportAllocs()
			for b.Loop() {
				surveyOf(b, server)
			}
		})
	}
}
