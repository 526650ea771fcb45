package kueue

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Queues is a LocalQueue and all that decides how much quota it has. What does not exist or could
// not be read is nil.
type Queues struct {
	Local   *LocalQueue
	Cluster *ClusterQueue
	// Peers are all ClusterQueues. With Cohorts they are needed only if Cluster is in a cohort.
	Peers   []*ClusterQueue
	Cohorts []*Cohort
	Flavors []*ResourceFlavor
	// Workloads are those that may hold or wait for the quota.
	Workloads []*Workload
}

// LocalQueue is a namespace's way into a ClusterQueue.
type LocalQueue struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		ClusterQueue string     `json:"clusterQueue"`
		StopPolicy   StopPolicy `json:"stopPolicy"`
	} `json:"spec"`
	Status struct {
		Conditions []metav1.Condition `json:"conditions"`
	} `json:"status"`
}

// StopPolicy is None, Hold or HoldAndDrain.
type StopPolicy string

func (p StopPolicy) stops() bool { return p != "" && p != "None" }

// ClusterQueue holds quota.
type ClusterQueue struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		CohortName string `json:"cohortName"`
		// CohortV1Beta1 is the same field in Kueue before v0.15.
		CohortV1Beta1     string                `json:"cohort"`
		ResourceGroups    []ResourceGroup       `json:"resourceGroups"`
		NamespaceSelector *metav1.LabelSelector `json:"namespaceSelector"`
		QueueingStrategy  string                `json:"queueingStrategy"`
		StopPolicy        StopPolicy            `json:"stopPolicy"`
	} `json:"spec"`
	Status struct {
		Conditions []metav1.Condition `json:"conditions"`
		Reserved   []FlavorAmounts    `json:"flavorsReservation"`
	} `json:"status"`
}

// Cohort lets ClusterQueues borrow from each other. One may exist by its name alone.
type Cohort struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		Parent         string          `json:"parentName"`
		ResourceGroups []ResourceGroup `json:"resourceGroups"`
	} `json:"spec"`
}

// ResourceGroup is resources that a pod set gets from one flavor together.
type ResourceGroup struct {
	Covered []corev1.ResourceName `json:"coveredResources"`
	Flavors []FlavorAmounts       `json:"flavors"`
}

// FlavorAmounts is the quota of one flavor in a spec, or its use in a status.
type FlavorAmounts struct {
	Name      string           `json:"name"`
	Resources []ResourceAmount `json:"resources"`
}

// ResourceAmount is the quota of one resource in a spec, or its Total use in a status.
type ResourceAmount struct {
	Name           corev1.ResourceName `json:"name"`
	Nominal        resource.Quantity   `json:"nominalQuota"`
	BorrowingLimit *resource.Quantity  `json:"borrowingLimit"`
	LendingLimit   *resource.Quantity  `json:"lendingLimit"`
	Total          resource.Quantity   `json:"total"`
}

// ResourceFlavor is a kind of node.
type ResourceFlavor struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		NodeLabels  map[string]string   `json:"nodeLabels"`
		NodeTaints  []corev1.Taint      `json:"nodeTaints"`
		Tolerations []corev1.Toleration `json:"tolerations"`
	} `json:"spec"`
}

// Flavor returns the flavor of that name, or nil.
func (q *Queues) Flavor(name string) *ResourceFlavor {
	if i := slices.IndexFunc(q.Flavors, func(f *ResourceFlavor) bool { return f.Name == name }); i >= 0 {
		return q.Flavors[i]
	}
	return nil
}
