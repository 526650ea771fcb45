package e2e

import "github.com/kubectl-trio/kubectl-trio/test/sandbox/kuberhealthy"

func init() {
	for _, generation := range khjobGenerations {
		scenarios = append(scenarios,
			scenario{Name: "khjob run/" + string(generation), DryRun: true, Prepare: func(term *terminal) play { return khjobRunPlay(term, generation) }},
		)
	}
	scenarios = append(scenarios,
		scenario{Name: "khjob run/none", DryRun: true, Prepare: func(term *terminal) play {
			term.OnSharedNode()
			return play{
				Args:   []string{"khjob", "run", "--verdict=exit-code", "-f", term.Write("check.yaml", khjobManifest("check", "3m", khjobPasses)), "--rm"},
				Settle: func() { term.Eventually(`Passed`, "khjob", "list") },
				Check: func(r result) {
					r.Prints(`\Acheck-\w{5}: Passed`)
					khjobLeaves(term)
				},
			}
		}},
		scenario{Name: "khjob wait", ReadOnly: true, Prepare: func(term *terminal) play {
			khjobUse(term, kuberhealthy.V2)
			return play{
				Args:      []string{"khjob", "wait", khjobStart(term, "2m", khjobFails), "--start-timeout=10m"},
				Meanwhile: func() { khjobServe(term, kuberhealthy.V2) },
				Code:      3,
				Check:     func(r result) { r.Prints(`: Failed`).Prints(`second error`) },
			}
		}},
		scenario{Name: "khjob logs", ReadOnly: true, Prepare: func(term *terminal) play {
			khjobServe(term, kuberhealthy.V3)
			return play{
				Args:      []string{"khjob", "logs", khjobStart(term, "10m", khjobHangs), "-f"},
				Meanwhile: func() { must(term.t, jobsetEndPods(term.Namespace, 0, "check-", 1)) },
				Check:     func(r result) { r.Prints(`\Astill dialling\n\z`) },
			}
		}},
		scenario{Name: "khjob list", ReadOnly: true, Prepare: func(term *terminal) play {
			khjobSeed(term, "a", "b", "c")
			return play{
				Args:  []string{"khjob", "list", "--no-headers"},
				Check: func(r result) { r.Prints(`\Aa +Passed.*\nb +Passed.*\nc +Passed.*\n\z`) },
			}
		}},
		scenario{Name: "khjob reap", DryRun: true, Prepare: func(term *terminal) play {
			khjobSeed(term, "a", "b", "c")
			return play{Args: khjobReapAll, Check: func(r result) {
				r.Prints(`^deleted 3 khjobs, 3 khstates, 3 pods$`)
				khjobLeaves(term)
			}}
		}},
	)
}

// khjobRunPlay would leave a second run behind, if there were one.
func khjobRunPlay(term *terminal, generation kuberhealthy.Generation) play {
	khjobServe(term, generation)
	p := play{
		Args: []string{"khjob", "run", "-f", term.Write("check.yaml", khjobManifest("check", "2m", khjobPasses)), "--rm"},
		Check: func(r result) {
			r.Prints(`\Acheck-\w{5}: Passed`)
			khjobLeaves(term)
		},
	}
	// The run is then over before its creation is confirmed. On v3 the first write is not the run.
	if generation == kuberhealthy.V2 {
		p.Settle = func() { term.Eventually(`Passed`, "khjob", "list") }
	}
	return p
}
