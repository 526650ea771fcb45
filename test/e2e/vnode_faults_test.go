package e2e

import (
	"time"
)

func init() {
	scenarios = append(scenarios,
		scenario{Name: "vk list", ReadOnly: true, Prepare: func(term *terminal) play {
			for _, name := range []string{"a", "b", "c"} {
				vnodeDead(term, name, vnodeUpstream, time.Hour).RunPod(name)
			}
			return play{
				Args:  []string{"vk", "list", "-l", vnodeSelector(term), "--no-headers"},
				Check: func(r result) { r.Prints(`\A(\S+ +virtual-kubelet +Stale +\S+ +1/10 .*\n){3}\z`) },
			}
		}},
		scenario{Name: "vk cordon", DryRun: true, Prepare: func(term *terminal) play {
			node := vnodeAlive(term, "a", vnodeUpstream)
			return play{Args: []string{"vk", "cordon", node.Name}, Check: func(r result) {
				if r.Prints(`-a cordoned$`); !node.Get().Spec.Unschedulable {
					term.t.Error("the node is not cordoned")
				}
			}}
		}},
		scenario{Name: "vk uncordon", DryRun: true, Prepare: func(term *terminal) play {
			node := vnodeAlive(term, "a", vnodeUpstream)
			term.Kubectl("cordon", node.Name).Exits(0)
			return play{Args: []string{"vk", "uncordon", node.Name}, Check: func(r result) {
				if r.Prints(`-a uncordoned$`); node.Get().Spec.Unschedulable {
					term.t.Error("the node is still cordoned")
				}
			}}
		}},
		scenario{Name: "vk drain", DryRun: true, Prepare: func(term *terminal) play {
			node := vnodeAlive(term, "a", vnodeUpstream)
			node.RunPod("app")
			return play{
				Args:      []string{"vk", "drain", node.Name, "--force", "--yes"},
				Meanwhile: func() { node.StopPod("app") },
				Check:     func(r result) { r.Prints(`-a drained$`); vnodeExpectPods(term, "") },
			}
		}},
		scenario{Name: "vk prune", DryRun: true, Prepare: func(term *terminal) play {
			node := vnodeDead(term, "a", vnodeUpstream, time.Hour)
			node.RunPod("app")
			return play{Args: []string{"vk", "prune", node.Name, "--yes"}, Check: func(r result) {
				if r.Prints(`-a pruned, with 1 pod$`); node.Get() != nil {
					term.t.Error("the node is still there")
				}
				vnodeExpectPods(term, "")
			}}
		}},
	)
}
