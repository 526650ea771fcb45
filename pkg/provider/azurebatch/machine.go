package azurebatch

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"sync"
)

const gibibyte = 1 << 30

// machine is what one of a pool's virtual machines has. The Batch API gives only the name of its size.
type machine struct {
	cpus, memory, gpus int64
	arm                bool
}

// gpuSizes follow no rule, so they are listed.
var gpuSizes = []struct {
	name            string
	cpus, gib, gpus int64
}{
	{"nc4as_t4_v3", 4, 28, 1}, {"nc8as_t4_v3", 8, 56, 1}, {"nc16as_t4_v3", 16, 110, 1}, {"nc64as_t4_v3", 64, 440, 4},
	{"nc6s_v3", 6, 112, 1}, {"nc12s_v3", 12, 224, 2}, {"nc24s_v3", 24, 448, 4},
	{"nc24ads_a100_v4", 24, 220, 1}, {"nc48ads_a100_v4", 48, 440, 2}, {"nc96ads_a100_v4", 96, 880, 4},
	{"nc40ads_h100_v5", 40, 320, 1}, {"nc80adis_h100_v5", 80, 640, 2},
	{"nd96asr_v4", 96, 900, 8}, {"nd96amsr_a100_v4", 96, 1900, 8}, {"nd96isr_h100_v5", 96, 1900, 8},
}

// sizeName captures family, CPUs, features and version.
var sizeName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^([a-z]+)(\d+)([a-z]*)_v(\d)$`) })

// machineOfSize leaves cpus and memory zero for a size whose name does not settle them.
func machineOfSize(size string) machine {
	size = strings.TrimPrefix(strings.ToLower(size), "standard_")
	for _, s := range gpuSizes {
		if s.name == size {
			return machine{cpus: s.cpus, memory: s.gib * gibibyte, gpus: s.gpus}
		}
	}
	parts := sizeName().FindStringSubmatch(size)
	if parts == nil {
		return machine{}
	}
	family, features, version := parts[1], parts[3], parts[4]
	cpus, _ := strconv.ParseInt(parts[2], 10, 32)
	m := machine{arm: strings.Contains(features, "p")}
	var gibPerCPU int64
	// Before v3 the number in a D size is not its CPUs, and the largest sizes have less memory per CPU.
	switch {
	case family == "f" && version == "2", family == "d" && version >= "5" && strings.Contains(features, "l"):
		gibPerCPU = 2
	case family == "d" && version >= "3" && cpus <= 48, family == "d" && version >= "3" && cpus <= 96 && !m.arm:
		gibPerCPU = 4
	case family == "e" && version >= "3" && cpus <= 20, family == "e" && version >= "3" && cpus <= 48 && !m.arm:
		gibPerCPU = 8
	default:
		return m
	}
	m.cpus, m.memory = cpus, cpus*gibPerCPU*gibibyte
	return m
}

func (s settings) machineOf(size string) (machine, error) {
	m := machineOfSize(size)
	m.cpus = cmp.Or(s.machine.cpus, m.cpus)
	m.memory = cmp.Or(s.machine.memory, m.memory)
	m.gpus = cmp.Or(s.machine.gpus, m.gpus)
	if m.cpus == 0 || m.memory == 0 {
		return m, fmt.Errorf("the pool %s has machines of the size %s, which is not known here; "+
			"give the settings machineCpus, machineMemory and, if they have any, machineGpus", s.pool, size)
	}
	return m, nil
}
