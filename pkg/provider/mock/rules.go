package mock

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/kubectl-trio/kubectl-trio/pkg/provider"
)

// rules script the pods and nodes that they match. The zero value has none.
type rules struct {
	seed  string
	pods  []podRule
	nodes []nodeRule
	turns turns
}

type podRule struct {
	namespace, name, image glob
	selector               labels.Selector
	probability            float64
	values                 map[string]string
}

type nodeRule struct {
	name, zone  glob
	probability float64
	state       provider.MachineState
	// lasts is 0 for a failure that does not end.
	after, lasts time.Duration
}

// glob's zero value matches everything.
type glob struct{ pattern *regexp.Regexp }

func (g glob) matches(s string) bool { return g.pattern == nil || g.pattern.MatchString(s) }

// matchesImage lets a pattern leave out the tag and the digest.
func (g glob) matchesImage(image string) bool {
	tagged, _, _ := strings.Cut(image, "@")
	repository := tagged
	if colon := strings.LastIndexByte(tagged, ':'); colon > strings.LastIndexByte(tagged, '/') {
		repository = tagged[:colon]
	}
	return g.matches(image) || g.matches(tagged) || g.matches(repository)
}

func (r *rules) describe() []string {
	if len(r.pods)+len(r.nodes) == 0 {
		return nil
	}
	return []string{fmt.Sprintf("rules: %d for pods, %d for nodes", len(r.pods), len(r.nodes))}
}

// draw returns a number in [0, 1) that follows from the seed, the rule and the subject alone.
func (r *rules) draw(rule int, subject string) float64 {
	sum := sha256.Sum256(fmt.Appendf(nil, "%s/%d/%s", r.seed, rule, subject))
	return float64(binary.BigEndian.Uint64(sum[:])>>11) / (1 << 53)
}

// layersFor returns what scripts the pod, weakest first: the rules that match, and then its annotations.
func (r *rules) layersFor(pod *corev1.Pod) []layer {
	var layers []layer
	for i, rule := range r.pods {
		l, matches := rule.layerFor(pod)
		if matches && (rule.probability == 1 || r.draw(i, r.turns.subjectOf(pod)) < rule.probability) {
			layers = append(layers, l)
		}
	}
	if own := annotationsOf(pod); len(own) > 0 {
		layers = append(layers, layer{values: own})
	}
	return layers
}

func (rule podRule) layerFor(pod *corev1.Pod) (l layer, matches bool) {
	if !rule.namespace.matches(pod.Namespace) || !rule.name.matches(pod.Name) ||
		!rule.selector.Matches(labels.Set(pod.Labels)) {
		return layer{}, false
	}
	hasImage := func(c corev1.Container) bool { return rule.image.matchesImage(c.Image) }
	l = layer{values: rule.values, image: rule.image, forInit: !slices.ContainsFunc(pod.Spec.Containers, hasImage)}
	return l, !l.forInit || slices.ContainsFunc(pod.Spec.InitContainers, hasImage)
}

func (r *rules) forNode(name, zone string) []nodeRule {
	var drawn []nodeRule
	for i, rule := range r.nodes {
		if rule.name.matches(name) && rule.zone.matches(zone) && r.draw(i, "node/"+name) < rule.probability {
			drawn = append(drawn, rule)
		}
	}
	return drawn
}
