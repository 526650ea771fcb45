package main

import (
	"fmt"
	"strings"
	"time"
)

// table is the report, in Markdown.
type table struct{ rows []string }

func (t *table) add(work, ours, peerName, peer, comparison, target string, met bool) {
	verdict := "met"
	if !met {
		verdict = "MISSED"
	}
	t.addRow(work, ours, peerName, peer, comparison, target, verdict)
}

func (t *table) addRow(cells ...string) {
	t.rows = append(t.rows, "| "+strings.Join(cells, " | ")+" |\n")
}

func (t *table) addTime(work string, ours time.Duration, peerName string, peer time.Duration, limit float64) {
	ratio := float64(ours) / float64(peer)
	t.add(work, rounded(ours), peerName, rounded(peer), fmt.Sprintf("%.2fx", ratio), fmt.Sprintf("at most %gx", limit), ratio <= limit)
}

// addReference is for a comparison that has no target.
func (t *table) addReference(work string, ours time.Duration, peerName string, peer time.Duration) {
	t.addRow(work, rounded(ours), peerName, rounded(peer), fmt.Sprintf("%.2fx", float64(ours)/float64(peer)), "", "")
}

func (t *table) addMemory(work string, ours int64, peerName string, peer int64, limit float64) {
	ratio := float64(ours) / float64(peer)
	t.add(work, fmt.Sprintf("%d MiB", ours>>20), peerName, fmt.Sprintf("%d MiB", peer>>20),
		fmt.Sprintf("%.2fx", ratio), fmt.Sprintf("at most %gx", limit), ratio <= limit)
}

func (t *table) String() string {
	return "| Work | Ours | Peer | Theirs | Ratio | Target | Result |\n|---|---|---|---|---|---|---|\n" + strings.Join(t.rows, "")
}

func rounded(d time.Duration) string {
	if d < time.Second {
		return fmt.Sprintf("%d ms", d.Milliseconds())
	}
	return fmt.Sprintf("%.2f s", d.Seconds())
}
