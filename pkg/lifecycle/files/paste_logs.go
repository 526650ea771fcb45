package files

import (
	"bytes"
	"cmp"
	"regexp"
	"strings"

	"github.com/spf13/pflag"
	corev1 "k8s.io/api/core/v1"

	"github.com/kubectl-trio/kubectl-trio/internal/text"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/evidence"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/files/describe"
)

// pastedLog may lack its namespace and container, as a typed command does.
type pastedLog struct {
	evidence.Log
	// framed is set for a log of "kubectl cluster-info dump".
	framed bool
}

const frameStart = "==== START logs for container "

var frame = regexp.MustCompile(`^` + frameStart + `(\S+) of pod (\S+)/(\S+) ====`)

func (p *paste) startFramedLog(line []byte) bool {
	match := frame.FindSubmatch(line)
	if match == nil {
		return false
	}
	log := evidence.Log{Container: string(match[1]), Namespace: string(match[2]), Pod: string(match[3])}
	p.startLog(inFramedLog, pastedLog{log, true})
	return true
}

// startTypedLog takes the words after "kubectl". It passes over the output of "logs" even if that names no pod.
func (p *paste) startTypedLog(words []string) {
	var log evidence.Log
	flags := pflag.NewFlagSet("logs", pflag.ContinueOnError)
	flags.ParseErrorsAllowlist.UnknownFlags = true
	flags.StringVarP(&log.Namespace, "namespace", "n", "", "")
	flags.StringVarP(&log.Container, "container", "c", "", "")
	flags.BoolVarP(&log.Previous, "previous", "p", false, "")
	flags.BoolP("follow", "f", false, "")
	flags.BoolP("help", "h", false, "")
	flags.Bool("timestamps", false, "")
	if flags.Parse(words) != nil || flags.Arg(0) != "logs" {
		return
	}
	// What went through a pipe is not the log's end.
	if !strings.Contains(strings.Join(words, " "), "|") {
		log.Pod, log.Container = strings.TrimPrefix(flags.Arg(1), "pod/"), cmp.Or(log.Container, flags.Arg(2))
	}
	p.startLog(inTypedLog, pastedLog{Log: log})
}

func (p *paste) startLog(kind section, log pastedLog) {
	p.enter(kind)
	p.logs, p.log = append(p.logs, log), &text.Tail{Limit: evidence.MaxTailBytes}
}

func (p *paste) writeLog(line []byte) {
	log := p.logs[len(p.logs)-1]
	// The frame follows a log's last line at once, even if that has no line end.
	last, _, ended := bytes.Cut(line, []byte("==== END logs for container "+log.Container+" of pod "))
	if log.framed && ended {
		_, _ = p.log.Write(last)
		p.enter(inProse)
		p.separated = true
		return
	}
	_, _ = p.log.Write(line)
}

func (p *paste) endLog() {
	if p.log != nil {
		p.logs[len(p.logs)-1].Text, p.log = p.log.String(), nil
	}
}

func (log pastedLog) store(s *evidence.Store) {
	if log.framed {
		for _, kind := range clusterInfoKinds {
			s.SetListed(evidence.Query{Kind: kind, Namespace: log.Namespace})
		}
	} else if pod := onlyPod(s, log.Namespace, log.Pod); pod != nil && len(pod.Spec.Containers) > 0 {
		log.Namespace = pod.Namespace
		byDefault := pod.Annotations["kubectl.kubernetes.io/default-container"]
		log.Container = cmp.Or(log.Container, byDefault, pod.Spec.Containers[0].Name)
	}
	storeLog(s, log.Log)
}

func storeLog(s *evidence.Store, log evidence.Log) {
	if failure, failed := strings.CutPrefix(log.Text, "Request log error: "); failed {
		s.FailLog(log.Key(), diagnosis.Reason(text.Clip(failure, diagnosis.MaxText/3)))
	} else {
		s.AddLog(log)
	}
}

// onlyPod finds a pod by its name. The namespace may be empty.
func onlyPod(s *evidence.Store, namespace, name string) (found *corev1.Pod) {
	for _, pod := range s.Pods() {
		if pod.Name != name || namespace != "" && pod.Namespace != namespace {
			continue
		}
		if found != nil && found.Namespace != pod.Namespace {
			return nil
		}
		found = pod
	}
	return found
}

// storeDescribed prefers a saved object, which says more, unless the description shows a later state.
func storeDescribed(s *evidence.Store, described describe.Pod) {
	described.Pod.Annotations[evidence.DescribedAnnotation] = "true"
	key := evidence.KeyOf(described.Pod)
	saved, _ := s.Object(key).(*corev1.Pod)
	replaces := saved == nil || saved.Status.Phase == "" || newestStamp(described.Pod).After(newestStamp(saved)) ||
		saved.UID == "" && compareSaves(described.Pod, saved) >= 0
	if replaces {
		if saved != nil {
			s.Remove(saved)
		}
		s.Put(described.Pod)
	}
	if replaces || len(s.RawEvents(key)) == 0 {
		for _, e := range described.Events {
			s.Put(e)
		}
	}
}
