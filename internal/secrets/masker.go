package secrets

import (
	"encoding/base64"
	"net/url"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// Masker is [Mask] that also hides the values that it knows, wherever they turn up. The zero value
// knows none.
type Masker struct{ values []string }

// Of knows the credentials in the variables, command lines, probes and hooks of pods.
func Of(specs ...*corev1.PodSpec) Masker {
	var m Masker
	for _, spec := range specs {
		var own Masker
		containers := append(slices.Clip(spec.Containers), spec.InitContainers...)
		for _, c := range spec.EphemeralContainers {
			containers = append(containers, corev1.Container(c.EphemeralContainerCommon))
		}
		for i := range containers {
			own.learnContainer(&containers[i])
		}
		// Hiding the password "shop" would hide the database "shop" too, and so give it away.
		m.add(slices.DeleteFunc(own.values, func(value string) bool { return usesAsName(spec, containers, value) })...)
	}
	return m
}

func (m *Masker) learnContainer(c *corev1.Container) {
	for _, variable := range c.Env {
		m.learn(variable.Name, variable.Value)
	}
	m.learnArgs(slices.Concat(c.Command, c.Args))
	learnAction := func(exec *corev1.ExecAction, get *corev1.HTTPGetAction) {
		if exec != nil {
			m.learnArgs(exec.Command)
		}
		if get != nil {
			m.learn("", get.Path)
			for _, header := range get.HTTPHeaders {
				m.learn(header.Name, header.Value)
			}
		}
	}
	for _, probe := range []*corev1.Probe{c.StartupProbe, c.ReadinessProbe, c.LivenessProbe} {
		if probe != nil {
			learnAction(probe.Exec, probe.HTTPGet)
		}
	}
	if c.Lifecycle == nil {
		return
	}
	for _, hook := range []*corev1.LifecycleHandler{c.Lifecycle.PostStart, c.Lifecycle.PreStop} {
		if hook != nil {
			learnAction(hook.Exec, hook.HTTPGet)
		}
	}
}

// usesAsName reports whether the pod openly uses a word as the name of something.
func usesAsName(spec *corev1.PodSpec, containers []corev1.Container, word string) bool {
	for _, volume := range spec.Volumes {
		if volume.Name == word || volume.Secret != nil && volume.Secret.SecretName == word {
			return true
		}
	}
	inSource := func(from corev1.EnvFromSource) bool { return from.SecretRef != nil && from.SecretRef.Name == word }
	inVariable := func(variable corev1.EnvVar) bool {
		if from := variable.ValueFrom; from != nil {
			return from.SecretKeyRef != nil && from.SecretKeyRef.Name == word
		}
		return variable.Value == word && !mixed(word) && !Hides(variable.Name, word)
	}
	return slices.ContainsFunc(containers, func(c corev1.Container) bool {
		return c.Name == word || strings.Contains(c.Image, word) ||
			slices.ContainsFunc(c.EnvFrom, inSource) || slices.ContainsFunc(c.Env, inVariable)
	})
}

// Hides reports whether the value of a variable, flag, header or field is a credential as a whole.
func Hides(name, value string) bool {
	const shortestKey = 8
	strength := strengthOfSetting(name)
	if strength != strong && (len(value) < shortestKey || !mixed(value)) || harmless(value) {
		return false
	}
	if strength == strong {
		return true
	}
	words := strings.FieldsFunc(strings.ToLower(name), separates)
	describes := len(words) > 0 && slices.Contains(describing, words[len(words)-1])
	if describes || strings.ContainsAny(value, " \n") || strings.Contains(value, "://") {
		return false
	}
	if strength == weak || slices.ContainsFunc(words, SecretName) {
		return !numberBytes.holds(value)
	}
	return random(value) && (alphanumeric.holds(value) || allClasses(value) && !strings.ContainsAny(value, ".:,"))
}

// describing are the last words of names whose values say which thing is meant.
var describing = strings.Fields(`name names namespace file path dir url uri endpoint host ref id uid arn type version
	sha commit revision hash digest checksum tag image model bucket`)

// learn remembers the credentials in the value of a variable or header.
func (m *Masker) learn(name, value string) {
	for _, credential := range find(value) {
		m.remember(value[credential.from:credential.to])
	}
	if Hides(name, value) {
		m.remember(value)
		if _, token, hasScheme := strings.Cut(value, " "); hasScheme && strings.EqualFold(name, "authorization") {
			m.remember(token)
		}
	}
}

// learnArgs remembers the credentials in a command line.
func (m *Masker) learnArgs(args []string) {
	for i, found := range findInArgs(args) {
		for _, credential := range found {
			m.remember(args[i][credential.from:credential.to])
		}
	}
}

// wellKnown are default passwords that are also the words of error messages.
var wellKnown = strings.Fields("password secret token admin root user guest test default postgres mysql redis")

func (m *Masker) remember(value string) {
	const shortest = 4
	for line := range strings.Lines(value) {
		line = strings.TrimSpace(line)
		if len(line) < shortest || strings.HasPrefix(line, "-----") || oneOf(line, wellKnown...) {
			continue
		}
		quoted := strconv.Quote(line)
		m.add(line, url.QueryEscape(line), quoted[1:len(quoted)-1], base64.StdEncoding.EncodeToString([]byte(line)))
		if decoded, err := url.PathUnescape(line); err == nil && len(decoded) >= shortest {
			m.add(decoded)
		}
	}
}

// add never writes into memory that a copy of the masker shares.
func (m *Masker) add(values ...string) {
	for _, value := range values {
		if !slices.Contains(m.values, value) {
			m.values = append(slices.Clip(m.values), value)
		}
	}
}

// Len is the number of texts that the masker searches for.
func (m Masker) Len() int { return len(m.values) }

// Distinct keeps the values that are unlikely to be a word or a name in another pod's text.
func (m Masker) Distinct() Masker {
	const long = 12
	return Masker{slices.DeleteFunc(slices.Clone(m.values), func(value string) bool {
		return len(value) < long && (!mixed(value) || numberBytes.holds(value))
	})}
}

// With returns a masker that knows the values of both.
func (m Masker) With(other Masker) Masker {
	m.add(other.values...)
	return m
}

// Mask hides the known values, and the credentials that s gives away by their form.
func (m Masker) Mask(s string) string { return hide(s, append(find(s), m.find(s)...)) }

// Args is [Args] that also hides the known values.
func (m Masker) Args(args []string) []string {
	masked := slices.Clone(args)
	for i, found := range findInArgs(args) {
		masked[i] = hide(args[i], append(found, m.find(args[i])...))
	}
	return masked
}

func (m Masker) find(s string) []span {
	// A shorter value may be part of another word by chance.
	const distinct = 8
	var found []span
	for _, value := range m.values {
		for at := 0; ; {
			i := strings.Index(s[at:], value)
			if i < 0 {
				break
			}
			match := span{at + i, at + i + len(value)}
			at = match.to
			inWord := match.from > 0 && alphanumeric[s[match.from-1]] || match.to < len(s) && alphanumeric[s[match.to]]
			if !inWord || len(value) >= distinct || mixed(value) && !numberBytes.holds(value) {
				found = append(found, match)
			}
		}
	}
	return found
}
