package diagnosis

import (
	"cmp"
	"maps"
	"slices"
)

// Cause is the stable id of a root cause. [Declare] makes one.
type Cause string

// Declaration is all that is known of a cause. The manual and "kubectl vk pod causes" print it.
type Declaration struct {
	// ID is the value of a finding's cause. It never changes its meaning.
	ID Cause `json:"id"`
	// Area is the heading that the cause is listed under.
	Area Area `json:"area"`
	// Verdict is what the cause usually leads to.
	Verdict Verdict `json:"verdict"`
	// Final is set if waiting never mends the cause.
	Final bool `json:"final"`
	// Meaning says what has happened.
	Meaning string `json:"meaning"`
	// Fix says what to do about it.
	Fix string `json:"fix"`
}

// Area groups causes for people.
type Area string

// The areas.
const (
	General      Area = "Any object"
	Scheduling   Area = "Scheduling"
	Queueing     Area = "Queues"
	Admission    Area = "Pods that the node refused"
	Setup        Area = "Volumes and the sandbox"
	Images       Area = "Images"
	Containers   Area = "Containers"
	Resizing     Area = "In-place resize"
	Stopping     Area = "Stopped pods and failed nodes"
	Deletion     Area = "Deletion"
	Providers    Area = "Pods on virtual nodes"
	Workloads    Area = "Workloads"
	Objects      Area = "Services and other objects"
	JobSets      Area = "JobSets"
	Checks       Area = "Kuberhealthy checks"
	VirtualNodes Area = "Virtual nodes"
)

var areaOrder = []Area{
	General, Scheduling, Queueing, Admission, Setup, Images, Containers, Resizing, Stopping, Deletion,
	Providers, Workloads, Objects, JobSets, Checks, VirtualNodes,
}

var declared = map[Cause]Declaration{}

// Declare adds a cause to the catalogue. Call it to initialise a package-level variable, beside the
// rule that finds the cause. It panics if the declaration is incomplete or its id is taken.
func Declare(d Declaration) Cause {
	if _, taken := declared[d.ID]; taken {
		panic("cause " + d.ID + " is declared twice")
	}
	if d.ID == "" || d.Area == "" || d.Verdict == "" || d.Meaning == "" || d.Fix == "" {
		panic("the declaration of cause " + d.ID + " is incomplete")
	}
	declared[d.ID] = d
	return d.ID
}

// Catalogue lists the causes of all packages that the program imports, by area and id.
func Catalogue() []Declaration {
	return slices.SortedFunc(maps.Values(declared), func(a, b Declaration) int {
		return cmp.Or(slices.Index(areaOrder, a.Area)-slices.Index(areaOrder, b.Area), cmp.Compare(a.ID, b.ID))
	})
}

// Declaration looks the cause up.
func (c Cause) Declaration() (Declaration, bool) {
	d, ok := declared[c]
	return d, ok
}

// Verdict is what the cause usually leads to, and Unknown for an id that was never declared.
func (c Cause) Verdict() Verdict { return cmp.Or(declared[c].Verdict, Unknown) }

// Final reports whether waiting never mends the cause. [Finding.Permanent] is the better test for
// a given object, since it also knows how often that object has failed.
func (c Cause) Final() bool { return declared[c].Final }
