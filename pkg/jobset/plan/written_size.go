package plan

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/model"
)

// sizeName matches the names under which launchers take the size of a run.
const sizeName = `(?:world[-_]?size|n[-_]?nodes|(?:node|worker|host|replica|slice)[-_]count|` +
	`(?:num|n)[-_]?(?:nodes|workers|hosts|machines|procs|processes|replicas|slices|pods|tasks))`

var (
	sizeVariable = regexp.MustCompile(`(?i)(?:^|_)` + sizeName + `$`)
	sizeArgument = regexp.MustCompile(`(?i)(?:^|[\s;"'])((?:[\w.-]*[-_.])?` + sizeName + `|-np)[=\s]+["']?(\d+(?::\d+)?)\b`)
)

// warnOfWrittenSizes warns where the old size seems to be written into a container, which does
// not follow a scale.
func warnOfWrittenSizes(p *Plan, js *model.JobSet) {
	var total int64
	for _, rjob := range js.ReplicatedJobs() {
		total += rjob.Size().Total()
	}
	changes := [][2]int64{
		{int64(p.From.Pods), int64(p.To.Pods)},
		{int64(p.From.Replicas), int64(p.To.Replicas)},
		{p.From.Total(), p.To.Total()},
		{total, total - p.From.Total() + p.To.Total()},
	}
	for _, rjob := range js.ReplicatedJobs() {
		for _, container := range rjob.Containers() {
			if found := writtenSizes(&container, changes); len(found) > 0 {
				p.Warn("the old size seems to be written into container %s of %s, and will not follow: %s",
					container.Name, rjob.Name, strings.Join(found, ", "))
			}
		}
	}
}

func writtenSizes(container *corev1.Container, changes [][2]int64) (found []string) {
	note := func(name, value string) {
		if slices.ContainsFunc(changes, func(c [2]int64) bool { return outgrown(name, value, c[0], c[1]) }) {
			found = append(found, name+"="+value)
		}
	}
	for _, env := range container.Env {
		if sizeVariable.MatchString(env.Name) {
			note(env.Name, env.Value)
		}
	}
	command := strings.Join(slices.Concat(container.Command, container.Args), " ")
	for _, match := range sizeArgument.FindAllStringSubmatch(command, -1) {
		note(match[1], match[2])
	}
	return found
}

// outgrown reports whether a value, a number or torchrun's MIN:MAX, fits the old size only.
func outgrown(name, value string, from, to int64) bool {
	first, last, isRange := strings.Cut(value, ":")
	low, err := strconv.ParseInt(first, 10, 64)
	if err != nil || from == to || from == 0 {
		return false
	}
	if isRange {
		high, err := strconv.ParseInt(last, 10, 64)
		return err == nil && low <= from && from <= high && (to < low || to > high)
	}
	// A count of processes is the count of pods times the processes in each.
	name = strings.ToLower(name)
	countsProcesses := strings.Contains(name, "world") || strings.Contains(name, "proc") || name == "-np"
	return low == from || countsProcesses && low > 0 && low%from == 0
}
