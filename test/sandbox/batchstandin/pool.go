package batchstandin

import (
	"cmp"
	"net/http"
	"slices"
	"strings"
)

// Pool describes the account's pool.
type Pool struct {
	ID, VMSize   string
	SlotsPerNode int
	// Dedicated and Spot are the machines that the pool has; Missing are Spot machines that it wants besides.
	Dedicated, Spot, Missing int
	// Stuck holds the states of further Spot machines, which take no tasks.
	Stuck     []string
	AutoScale bool
	// NoContainers leaves out the container configuration.
	NoContainers bool
	// State is "active" unless set.
	State string
	// QuotaReached makes the pool report that it could not get its missing machines.
	QuotaReached bool
}

// DefaultPool has room for many small tasks.
func DefaultPool() Pool {
	return Pool{ID: "pool", VMSize: "Standard_D16s_v5", SlotsPerNode: 16, Dedicated: 2}
}

// SetPool replaces the pool and starts the tasks that now fit.
func (s *Server) SetPool(pool Pool) {
	s.locked(func() {
		s.pool = pool
		s.schedule()
	})
}

var poolNotFound = &refusal{http.StatusNotFound, "PoolNotFound", "The specified pool does not exist."}

func (s *Server) getPool(w http.ResponseWriter, r *http.Request) *refusal {
	p := s.pool
	if !strings.EqualFold(r.PathValue("pool"), p.ID) {
		return poolNotFound
	}
	machines := object{"nodeAgentSKUId": "batch.node.ubuntu 22.04"}
	if !p.NoContainers {
		machines["containerConfiguration"] = object{"type": "dockerCompatible"}
	}
	body := object{
		"id": p.ID, "state": cmp.Or(p.State, "active"), "allocationState": "steady", "vmSize": p.VMSize,
		"taskSlotsPerNode": p.SlotsPerNode, "enableAutoScale": p.AutoScale, "virtualMachineConfiguration": machines,
		"currentDedicatedNodes": p.Dedicated, "targetDedicatedNodes": p.Dedicated,
		"currentLowPriorityNodes": p.Spot + len(p.Stuck), "targetLowPriorityNodes": p.Spot + len(p.Stuck) + p.Missing,
	}
	if p.QuotaReached {
		body["resizeErrors"] = []object{{
			"code": "AccountLowPriorityCoreQuotaReached", "message": "The specified account has reached its Spot core quota",
		}}
	}
	reply(w, http.StatusOK, body)
	return nil
}

func (s *Server) listNodes(w http.ResponseWriter, r *http.Request) *refusal {
	if !strings.EqualFold(r.PathValue("pool"), s.pool.ID) {
		return poolNotFound
	}
	states := append(slices.Repeat([]string{"idle"}, s.pool.Dedicated+s.pool.Spot), s.pool.Stuck...)
	for _, t := range s.allTasks() {
		if t.state == "running" && t.machine < len(states) {
			states[t.machine] = "running"
		}
	}
	nodes := make([]object, len(states))
	for i, state := range states {
		nodes[i] = object{"state": state}
	}
	reply(w, http.StatusOK, object{"value": nodes})
	return nil
}
