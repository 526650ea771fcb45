package vk

import (
	"fmt"
	"math"
	"strconv"

	"github.com/kubectl-trio/kubectl-trio/internal/cli"
	"github.com/kubectl-trio/kubectl-trio/internal/cmd/vk/internal/view"
	"github.com/kubectl-trio/kubectl-trio/pkg/vnode"
)

type nodeColumn = cli.Column[vnode.VirtualNode]

// unknownCell stands for a figure that could not be read.
const unknownCell = "?"

var (
	nodeNameColumn     = nodeColumn{Header: "NAME", Value: func(n vnode.VirtualNode) string { return n.Metadata.Name }}
	nodeProviderColumn = nodeColumn{
		Header: "PROVIDER", MaxWidth: 16, Value: func(n vnode.VirtualNode) string { return n.Provider },
	}
	nodePodsColumn = nodeColumn{Header: "PODS", Value: podSlots}
	nodeBeatColumn = nodeColumn{Header: "HEARTBEAT", Value: heartbeatAge, Clock: true}
)

// view prints the selected nodes in those columns.
func (f *nodeFlags) view(columns []nodeColumn) cli.View[vnode.VirtualNode] {
	name := func(n vnode.VirtualNode) string { return view.NodeName(n.Metadata) }
	return cli.View[vnode.VirtualNode]{Name: name, Columns: columns, Empty: f.none() + "."}
}

func nodeStatus(n vnode.VirtualNode) string {
	if n.Cordoned {
		return string(n.Status) + ",Cordoned"
	}
	return string(n.Status)
}

func nodeOutcome(n vnode.VirtualNode) cli.Code {
	switch {
	case !n.Ready:
		return cli.Unhealthy
	case n.Cordoned:
		return cli.NoVerdict
	default:
		return cli.OK
	}
}

func heartbeatAge(n vnode.VirtualNode) string {
	if n.Heartbeat == nil {
		return "never"
	}
	return cli.Age(n.AsOf, n.Heartbeat.Time)
}

func podSlots(n vnode.VirtualNode) string {
	used := unknownCell
	if n.Requested != nil {
		used = strconv.FormatInt(n.Requested.Pods, 10)
	}
	return fmt.Sprintf("%s/%d", used, n.Allocatable.Pods)
}

func percent(part, whole int64) string {
	if whole <= 0 {
		return "-"
	}
	return fmt.Sprintf("%.0f%%", math.Floor(float64(part)*100/float64(whole)))
}

func cores(millis int64) string {
	if millis%1000 == 0 {
		return strconv.FormatInt(millis/1000, 10)
	}
	return strconv.FormatInt(millis, 10) + "m"
}

// memorySize takes the largest unit that is exact, or that leaves at least two digits.
func memorySize(bytes int64) string {
	for i, unit := range []string{"Ti", "Gi", "Mi", "Ki"} {
		if size := int64(1) << (40 - 10*i); bytes >= size && (bytes%size == 0 || bytes >= 10*size) {
			return strconv.FormatInt(bytes/size, 10) + unit
		}
	}
	return strconv.FormatInt(bytes, 10)
}

// warnMissing says once what the user may not read; every node of a result lacks the same.
func warnMissing(app *cli.App, nodes []vnode.VirtualNode) {
	if len(nodes) > 0 {
		for _, what := range nodes[0].Missing {
			app.Warnf("this answer is partial: %s", what)
		}
	}
}
