package mock_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-trio/kubectl-trio/pkg/provider"
	"github.com/kubectl-trio/kubectl-trio/pkg/provider/mock"
)

func scripted(keysAndValues ...string) *corev1.Pod {
	pod := &corev1.Pod{Spec: corev1.PodSpec{InitContainers: []corev1.Container{{Name: "init"}}, Containers: []corev1.Container{{Name: "a"}, {Name: "b"}}}}
	for i := 0; i < len(keysAndValues); i += 2 {
		metav1.SetMetaDataAnnotation(&pod.ObjectMeta, prefix+keysAndValues[i], keysAndValues[i+1])
	}
	return pod
}

func TestScriptsReachTheRightContainersAtTheRightTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, pod := open(t, "owner", nil), scripted("start-delay", "1m", "run-for", "1d", "exit-code", "3", "exit-code.b", "0", "run-for.b", "1h")
		for _, name := range []string{"init", "a", "b"} {
			if err := p.Start(t.Context(), provider.Container{ID: provider.ID{Container: name}, Pod: pod}); err != nil {
				t.Fatal(err)
			}
		}
		for _, step := range []struct {
			after time.Duration
			want  string
		}{
			{0, "map[a:Waiting/0 b:Waiting/0 init:Exited/0]"},
			{time.Minute, "map[a:Running/0 b:Running/0 init:Exited/0]"},
			{time.Hour, "map[a:Running/0 b:Exited/0 init:Exited/0]"},
			{23 * time.Hour, "map[a:Exited/3 b:Exited/0 init:Exited/0]"},
		} {
			time.Sleep(step.after) // on a simulated clock
			statuses, err := p.List(t.Context())
			got := map[string]string{}
			for _, s := range statuses {
				got[s.ID.Container] = fmt.Sprintf("%s/%d", s.State, s.ExitCode)
			}
			if fmt.Sprint(got) != step.want || err != nil {
				t.Errorf("got %v (%v), want %s", got, err, step.want)
			}
		}
	})
}

func TestARestoredContainerThatWasWaitingStillHasToRun(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := open(t, "owner", nil)
		p.(provider.Simulator).Restore(scripted("start-delay", "1m", "run-for", "1h"), provider.Status{ID: provider.ID{Container: "a"}, State: provider.Waiting})
		for _, want := range []provider.State{provider.Waiting, provider.Running, provider.Exited} {
			if statuses, err := p.List(t.Context()); err != nil || statuses[0].State != want {
				t.Errorf("got %+v (%v), want %s", statuses, err, want)
			}
			time.Sleep(time.Hour) // on a simulated clock
		}
	})
}

func TestBadScriptsAreRefusedByName(t *testing.T) {
	p := open(t, "owner", nil)
	for _, c := range [][3]string{
		{"run-for", "5", "has no unit"}, {"run-for.c", "5s", `no container "c"`}, {"exit-code", "256", "from 0 to 255"},
		{"fail", "oom", "oom-killed"}, {"fail", "liveness-probe-failed", "needs a container with a livenessProbe"},
		{"fail.a", "init-container-failed", "needs an init container"}, {"memory", "-1", "not a quantity"}, {"logs", "x", "knows only"},
	} {
		got := fmt.Sprint(p.Start(t.Context(), provider.Container{ID: provider.ID{Container: "a"}, Pod: scripted(c[0], c[1])}))
		if !strings.HasPrefix(got, "metadata.annotations["+prefix+c[0]+"]: ") || !strings.Contains(got, c[2]) {
			t.Errorf("%s: %s gives %s", c[0], c[1], got)
		}
	}
}

func TestStateOfVersion1(t *testing.T) {
	p := open(t, "owner", provider.Values{"stateDir": "testdata/v1"})
	id := provider.ID{Pod: provider.PodRef{Namespace: "ns", Name: "web", UID: "u"}, Container: "main", Attempt: 1}
	statuses, err := p.List(t.Context())
	if err != nil || len(statuses) != 1 || statuses[0].ID != id || statuses[0].ExitCode != 3 || statuses[0].FinishedAt.Format(time.TimeOnly) != "03:05:05" {
		t.Errorf("List gives %+v, %v", statuses, err)
	}
	var log strings.Builder
	if err := p.Logs(t.Context(), id, provider.LogOptions{}, &log); err != nil || log.String() != "hello\n" {
		t.Errorf("Logs gives %q, %v", log.String(), err)
	}
}

func TestStateThatCannotBeRead(t *testing.T) {
	for content, want := range map[string]string{`{"version":2,"script":[]}`: "upgrade the plugin", `{"version":1`: "remove the file", "{}": "remove the file"} {
		dir := t.TempDir()
		if err := os.WriteFile(filepath.Join(dir, "x.json"), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		_, err := mock.Definition().Open(t.Context(), provider.Options{Settings: provider.Values{"stateDir": dir}})
		if got := fmt.Sprint(err); !strings.Contains(got, "x.json") || !strings.Contains(got, want) {
			t.Errorf("%s gives %s", content, got)
		}
	}
}
