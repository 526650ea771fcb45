package setup

import (
	"regexp"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectl-trio/kubectl-trio/internal/errtext"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/evidence"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/rules/roots"
)

// The causes of a container whose variables cannot be read.
var (
	CauseEnvSourceMissing = diagnosis.Declare(diagnosis.Declaration{
		ID: "env-source-missing", Area: diagnosis.Containers, Verdict: diagnosis.Failing,
		Meaning: "A variable's Secret or ConfigMap does not exist",
		Fix:     "Create it, or mark it `optional`",
	})
	CauseEnvKeyMissing = diagnosis.Declare(diagnosis.Declaration{
		ID: "env-key-missing", Area: diagnosis.Containers, Verdict: diagnosis.Failing, Final: true,
		Meaning: "It exists but lacks the key",
		Fix:     "Add the key, or correct its name",
	})
)

var (
	missingSource = regexp.MustCompile(`(?i)\b(secret|configmap)s? "([^"]+)" not found`)
	missingKey    = regexp.MustCompile(`couldn't find key (\S+) in (Secret|ConfigMap) (?:\S+/)?(\S+)`)
)

// sourceMissingIn returns the Secret or ConfigMap that a message says is not there.
func sourceMissingIn(p *evidence.Subject, message string) (evidence.Key, bool) {
	m := missingSource.FindStringSubmatch(message)
	if m == nil {
		return evidence.Key{}, false
	}
	key := evidence.Key{Kind: schema.GroupKind{Kind: "ConfigMap"}, Namespace: p.Namespace, Name: m[2]}
	if strings.EqualFold(m[1], "secret") {
		key.Kind = evidence.SecretKind
	}
	return key, true
}

func lacking(p *evidence.Subject, f diagnosis.Finding, source evidence.Key) diagnosis.Finding {
	f = f.Try(p.Kubectl("get", evidence.TypeName(source.Kind)+"s"))
	return roots.In(f, source, "%s %q does not exist", source.Kind.Kind, source.Name)
}

// MissingVariable reads the kubelet's complaint about the source of one of a container's variables.
func MissingVariable(p *evidence.Subject, c evidence.Container, message string) (diagnosis.Finding, bool) {
	if m := missingKey.FindStringSubmatch(message); m != nil {
		key, kind, name := m[1], m[2], m[3]
		f := diagnosis.Found(CauseEnvKeyMissing, "%s needs key %q, which %s %q lacks", c, key, kind, name).
			Try(p.Kubectl("describe", strings.ToLower(kind), name))
		source := evidence.Key{Kind: schema.GroupKind{Kind: kind}, Namespace: p.Namespace, Name: name}
		return roots.In(f, source, "%s %q lacks key %q", kind, name, key), true
	}
	if source, ok := sourceMissingIn(p, message); ok {
		const summary = "%s takes its environment from %s %q, which does not exist"
		return lacking(p, diagnosis.Found(CauseEnvSourceMissing, summary, c, source.Kind.Kind, source.Name), source), true
	}
	if errtext.Mentions(message, "environment variable key") && errtext.Mentions(message, "not found in file") {
		return diagnosis.Found(CauseEnvKeyMissing, "%s has a fileKeyRef that cannot be read", c).Saying(message).
			Try(p.ShowField("..fileKeyRef")), true
	}
	return diagnosis.Finding{}, false
}
