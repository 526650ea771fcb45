package main

import (
	"context"
	"fmt"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const (
	whyAll    = "kubectl vk pod why -A --timeout=10m"
	whyRounds = 30
)

// prepareForSeeding grows the specimens, and then stops whatever would change their copies.
func (b *bench) prepareForSeeding(ctx context.Context) (s specimens, err error) {
	stopNode, err := b.serve(ctx, "node")
	if err != nil {
		return s, err
	}
	if s, err = b.growSpecimens(ctx); err != nil {
		return s, err
	}
	for team := range teams {
		if _, err := b.CreateNamespace(ctx, metav1.ObjectMeta{Name: teamNamespace(team)}); err != nil {
			return s, err
		}
	}
	b.Freeze()
	stopNode()
	return s, b.standInForKubelet(ctx, "node")
}

// raceWhy seeds pods, and races why against the peers once it has found every broken one.
func (b *bench) raceWhy(ctx context.Context, s specimens, p population, broken, rounds int, peers ...contender) ([]cost, error) {
	if err := b.seedPods(ctx, s, p); err != nil {
		return nil, err
	}
	if err := b.checkBrokenAreFound(ctx, broken+len(s.broken)); err != nil {
		return nil, err
	}
	return race(ctx, rounds, append([]contender{b.command(whyAll, 3)}, peers...)...)
}

func (b *bench) why(ctx context.Context) error {
	s, err := b.prepareForSeeding(ctx)
	if err != nil {
		return err
	}
	const getPods, rawList = "`kubectl get pods -A`", "reading the raw protobuf list"
	kubectl := b.command("kubectl get pods -A", 0)

	owned, err := b.raceWhy(ctx, s, population{last: 10_000, brokenPerOwner: 2}, 200, whyRounds, kubectl)
	if err != nil {
		return err
	}
	b.table.addTime("`vk pod why -A`, 10,000 pods, 200 broken, two to an owner", owned[0].elapsed, getPods, owned[1].elapsed, 0.15)

	crashing := population{last: 10_000, brokenPerOwner: 2, ownerless: true}
	few, err := b.raceWhy(ctx, s, crashing, 200, whyRounds, kubectl, b.readRawPods, b.whyFloor(crashing))
	if err != nil {
		return err
	}
	b.table.addTime("The same, with 200 crashing pods that share no owner", few[0].elapsed, getPods, few[1].elapsed, 0.15)
	b.table.addTime("The same", few[0].elapsed, rawList, few[2].elapsed, 1.5)
	b.table.addReference("Floor: starting, and reading the raw pods, events and logs", few[3].elapsed, getPods, few[1].elapsed)
	b.table.addReference("The same", few[3].elapsed, rawList, few[2].elapsed)

	// A second sandbox lets the two populations take turns.
	err = group{run: func(other *bench, ctx context.Context) error {
		return other.whyWithHalfBroken(ctx, b.command(whyAll, 3), b.whyFloor(crashing))
	}}.onFreshSandbox(ctx, b.table)
	if err != nil {
		return err
	}

	large, err := b.raceWhy(ctx, s, population{first: 10_000, last: 150_000}, 200, 3)
	if err != nil {
		return err
	}
	work := fmt.Sprintf("Its peak memory with 200 among 150,000 pods (%s)", rounded(large[0].elapsed))
	b.table.addMemory(work, large[0].peak, "itself at 10,000 pods", few[0].peak, 1.2)
	return nil
}

func (b *bench) whyWithHalfBroken(ctx context.Context, withFewBroken, floorWithFew contender) error {
	s, err := b.prepareForSeeding(ctx)
	if err != nil {
		return err
	}
	half := population{last: 10_000, brokenPerOwner: 50, ownerless: true}
	costs, err := b.raceWhy(ctx, s, half, 5000, whyRounds, withFewBroken, b.whyFloor(half), floorWithFew)
	if err != nil {
		return err
	}
	b.table.addTime("The same with 5,000 such pods", costs[0].elapsed, "itself with 200", costs[1].elapsed, 2)
	b.table.addReference("Its floor", costs[2].elapsed, "the floor with 200", costs[3].elapsed)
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
