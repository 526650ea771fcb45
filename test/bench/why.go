package main

import (
	"context"
	"fmt"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const whyAll = "kubectl vk pod why -A --timeout=10m"

func (b *bench) why(ctx context.Context) error {
	stopNode, err := b.serve(ctx, "node")
	if err != nil {
		return err
	}
	s, err := b.growSpecimens(ctx)
	if err != nil {
		return err
	}
	for team := range teams {
		if _, err := b.CreateNamespace(ctx, metav1.ObjectMeta{Name: teamNamespace(team)}); err != nil {
			return err
		}
	}
	b.Freeze()
	stopNode()
	if err := b.standInForKubelet(ctx, "node"); err != nil {
		return err
	}

	// measure seeds pods, and races why against the peers once it has found every broken one.
	measure := func(p population, broken, rounds int, peers ...contender) ([]cost, error) {
		if err := b.seedPods(ctx, s, p); err != nil {
			return nil, err
		}
		if err := b.checkBrokenAreFound(ctx, broken+len(s.broken)); err != nil {
			return nil, err
		}
		return race(ctx, rounds, append([]contender{b.command(whyAll, 3)}, peers...)...)
	}
	const getPods = "`kubectl get pods -A`"

	owned, err := measure(population{last: 10_000, brokenPerOwner: 2}, 200, 9, b.command("kubectl get pods -A", 0))
	if err != nil {
		return err
	}
	b.table.addTime("`vk pod why -A`, 10,000 pods, 200 broken, two to an owner", owned[0].elapsed, getPods, owned[1].elapsed, 0.15)

	crashing := population{last: 10_000, brokenPerOwner: 2, ownerless: true}
	few, err := measure(crashing, 200, 9, b.command("kubectl get pods -A", 0), b.readRawPods, b.readRawEvidence(crashing))
	if err != nil {
		return err
	}
	b.table.addTime("The same, with 200 crashing pods that share no owner", few[0].elapsed, getPods, few[1].elapsed, 0.15)
	b.table.addTime("The same", few[0].elapsed, "reading the raw protobuf list", few[2].elapsed, 1.5)
	const rawEvidence = "reading the raw pods, events and logs"
	b.table.addReference("The same", few[0].elapsed, rawEvidence, few[3].elapsed)

	halfCrashing := population{last: 10_000, brokenPerOwner: 50, ownerless: true}
	many, err := measure(halfCrashing, 5000, 9, b.readRawEvidence(halfCrashing))
	if err != nil {
		return err
	}
	b.table.addTime("The same with 5,000 such pods", many[0].elapsed, "itself with 200", few[0].elapsed, 2)
	b.table.addReference("The same", many[0].elapsed, rawEvidence, many[1].elapsed)

	if err := b.removeEvents(ctx); err != nil {
		return err
	}
	if err := b.seedPods(ctx, s, crashing); err != nil {
		return err
	}
	large, err := measure(population{first: 10_000, last: 150_000}, 200, 3)
	if err != nil {
		return err
	}
	work := fmt.Sprintf("Its peak memory with 200 among 150,000 pods (%s)", rounded(large[0].elapsed))
	b.table.addMemory(work, large[0].peak, "itself at 10,000 pods", few[0].peak, 1.2)
	return nil
}

// checkBrokenAreFound keeps a wrong answer from passing as a fast one.
func (b *bench) checkBrokenAreFound(ctx context.Context, want int) error {
	output, _ := b.kubectl(ctx, "", `vk pod why -A -o jsonpath={.items[*].kind} --timeout=10m`)
	if got := strings.Count(output, "PodDiagnosis"); got != want {
		return fmt.Errorf("why -A found %d broken pods, not %d", got, want)
	}
	return nil
}
