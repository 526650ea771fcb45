package scheduling_test

import (
	"fmt"
	"testing"

	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/internal/scene"
)

func FuzzSchedulingRules(f *testing.F) {
	f.Add(noReservation, "0/2 reservations are available: 2 Reservation(s) Insufficient cpu.", `{"name":"r1"}`)
	f.Add("0/3 nodes are available: 1 node(s) had untolerated taint {a: b}, 2 Insufficient cpu"+preemptionTail, "", "")
	f.Fuzz(func(t *testing.T, message, event, affinity string) {
		s := scene.New(t).WantingReservation(affinity, message).AddYAML(scene.ReservationYAML("r1", anyOwner, "phase: Available"))
		if event != "" {
			s.Event(2, "FailedScheduling-Reservation", event)
		}
		if d := s.Diagnose(); d.Verdict != diagnosis.Failing || d.Findings[0].Summary == "" {
			t.Fatalf("got %+v", d)
		}
	})
}

const noReservation = "0/1 nodes are available: 1 node(s) no reservations match reservation affinity."

const (
	anyOwner   = "owners: [{object: {namespace: shop}}]"
	restricted = anyOwner + ", allocatePolicy: Restricted"
)

func reservationCase(name, fact, spec, status string) scene.Case {
	return scene.Expect("reservation "+name, "reservation-unavailable", fact, func(s *scene.Scene) {
		s.WantingReservation(`{"name":"r1"}`, noReservation).AddYAML(scene.ReservationYAML("r1", spec, status))
	})
}

var reservationCases = []scene.Case{
	reservationCase("pending", "r1 is pending: 1 Insufficient cpu", anyOwner,
		`phase: Pending, conditions: [{type: Scheduled, message: "0/1 nodes are available: 1 Insufficient cpu."}]`),
	reservationCase("expired by ttl", "r1 has expired (its ttl of 30m", anyOwner+", ttl: 30m, expires: '2027-01-01T00:00:00Z'", "phase: Failed"),
	reservationCase("expired with its node", "node is removed", anyOwner+", ttl: 0s", "phase: Failed"),
	reservationCase("used once", "r1 is used up by shop/first", anyOwner, "phase: Succeeded, currentOwners: [{namespace: shop, name: first}]"),
	reservationCase("full", "1 of 4 cpu is free", restricted, "phase: Available, allocatable: {cpu: 4}, allocated: {cpu: 3}"),
	reservationCase("too small", "r1 is too small: it holds 1 cpu and the pod needs 2", restricted, "phase: Available, allocatable: {cpu: 1}"),
	reservationCase("smaller than its pod, which only Restricted forbids", "r1 is ruled out by the scheduler: 1 node(s)",
		anyOwner+", allocatePolicy: Aligned", "phase: Available, allocatable: {cpu: 1}"),
	reservationCase("cordoned", "r1 is marked unschedulable", anyOwner+", unschedulable: true", "phase: Available"),
	scene.Expect("a cordon that the pod tolerates", "reservation-unavailable", "ruled out by the scheduler", func(s *scene.Scene) {
		s.WantingReservation(`{"name":"r1","tolerations":[{"key":"node.kubernetes.io/unschedulable","operator":"Exists"}]}`, noReservation).
			AddYAML(scene.ReservationYAML("r1", anyOwner+", unschedulable: true", "phase: Available"))
	}),
	reservationCase("for others", "owners do not include", "owners: [{object: {namespace: shop}, labelSelector: {matchLabels: {app: db}}}]", "phase: Available"),
	reservationCase("tainted", "taint a=b:NoSchedule", anyOwner+", taints: [{key: a, value: b, effect: NoSchedule}]", "phase: Available"),
	scene.Expect("reservations by selector", "reservation-unavailable", "r2 does not match the pod's reservation affinity", func(s *scene.Scene) {
		s.WantingReservation(`{"reservationSelector":{"pool":"b"}}`, noReservation).
			AddYAML(scene.ReservationYAML("r1", anyOwner, "phase: Available")).AddYAML(scene.ReservationYAML("r2", anyOwner, "phase: Available"))
	}),
	scene.Expect("only the event", "reservation-unavailable", "2 Reservation(s) Insufficient cpu", func(s *scene.Scene) {
		s.WantingReservation("", "0/3 nodes are available: 3 Insufficient cpu.").
			Event(2, "FailedScheduling-Reservation", "0/2 reservations are available: 2 Reservation(s) Insufficient cpu.")
	}),
	scene.Expect("the figures of a named reservation", "reservation-unavailable", "requested: 2000, used: 0, capacity: 1000", func(s *scene.Scene) {
		s.WantingReservation(`{"name":"r1"}`, "0/1 nodes are available: 1 Insufficient cpu by node. 1 Reservation(s) exactly matches the requested reservation name, "+
			"1 Reservation(s) Insufficient cpu, requested: 2000, used: 0, capacity: 1000, 1 Reservation(s) matched owner total")
	}),
	scene.Expect("the annotation means nothing without Koordinator", "unschedulable-resources", "2 cpu", func(s *scene.Scene) {
		s.WantingReservation(`{"name":"r1"}`, "0/1 nodes are available: 1 Insufficient cpu.")
	}),
	scene.Expect("a pod that needs no reservation", "unschedulable-resources", "Insufficient memory", func(s *scene.Scene) {
		s.Unscheduled("0/1 nodes are available: 1 Insufficient memory. 1 Reservation(s) is unschedulable, 1 Reservation(s) matched owner total")
	}),
}

func BenchmarkUnschedulableAmong5000Nodes(b *testing.B) {
	s := scene.New(b).Unscheduled("0/5001 nodes are available: 1 Insufficient cpu, 5000 node(s) had untolerated taint(s).")
	for i := range 5000 {
		s.AddNode(fmt.Sprint("node-", i), "64", scene.Taint("gpu", "yes"))
	}
	s.Main().Resources.Requests = scene.Cpus("8")
	for b.Loop() {
		s.Diagnose()
	}
}

func TestReservations(t *testing.T) { scene.RunCases(t, reservationCases) }
