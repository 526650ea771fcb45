package azurebatch

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/kubectl-trio/kubectl-trio/pkg/provider"
	"github.com/kubectl-trio/kubectl-trio/pkg/provider/azurebatch/internal/batch"
	"github.com/kubectl-trio/kubectl-trio/pkg/provider/internal/dockerspec"
	"github.com/kubectl-trio/kubectl-trio/pkg/provider/internal/podspec"
	"github.com/kubectl-trio/kubectl-trio/pkg/provider/internal/record"
)

// taskFor maps one attempt to a task. Tasks have no metadata, so the display name says which attempt it is.
func (s settings) taskFor(c provider.Container, p *pool) (batch.TaskSpec, error) {
	security, refusal := s.admitContainer(c.Pod, c.Spec)
	slots, err := slotsFor(c, p)
	if err := cmp.Or(refusal, err, dockerspec.CheckText(c)); err != nil {
		return batch.TaskSpec{}, err
	}
	// The command line takes the place of the image's CMD, and follows its entrypoint.
	args := c.Spec.Args
	if len(c.Spec.Command) > 0 {
		args = slices.Concat(c.Spec.Command[1:], args)
	}
	task := batch.TaskSpec{
		ID: c.ID.Hash(), DisplayName: record.Encode(c.ID), CommandLine: quoteWords(args), RequiredSlots: slots,
		ContainerSettings: &batch.ContainerSettings{
			ImageName: c.Spec.Image, ContainerRunOptions: quoteWords(runOptions(c, security, p.machine)),
			WorkingDirectory: "containerImageDefault", Mounts: s.mounts,
		},
		UserIdentity: &batch.UserIdentity{AutoUser: batch.AutoUser{Scope: "task", ElevationLevel: s.elevation}},
	}
	if s.elevation == elevationAdmin {
		// Only the pool's administrator is root in the container.
		task.UserIdentity.AutoUser.Scope = "pool"
	}
	for _, v := range c.Env {
		if v.Secret && !s.allowSecretEnv {
			return batch.TaskSpec{}, provider.Refuse(dockerspec.Field(c.Pod, c.Spec.Name, "env["+v.Name+"]"),
				secretEnvRefusal)
		}
		task.EnvironmentSettings = append(task.EnvironmentSettings, batch.NameValue{Name: v.Name, Value: v.Value})
	}
	if len(c.Credentials) > 0 {
		login := c.Credentials[0]
		task.ContainerSettings.Registry = &batch.Registry{
			Server: dockerspec.LoginServer(c.Spec.Image), Username: login.Username, Password: login.Password,
		}
	}
	return task, nil
}

// runOptions are flags of `docker create`. Each is one word, so that no value can become a flag.
// There is none for GPUs: Batch gives every container all those of its machine.
func runOptions(c provider.Container, security dockerspec.Security, m machine) []string {
	options := []string{"--rm", "--hostname=" + podspec.Hostname(c.Pod)}
	if len(c.Spec.Command) > 0 {
		options = append(options, "--entrypoint="+c.Spec.Command[0])
	}
	if c.Spec.WorkingDir != "" {
		options = append(options, "--workdir="+c.Spec.WorkingDir)
	}
	// Docker refuses smaller limits than these, and more CPUs than the machine has.
	const minMilliCPU, minMemory = 10, 6 << 20
	if cpu := c.Spec.Resources.Limits.Cpu().MilliValue(); cpu > 0 {
		options = append(options, fmt.Sprintf("--cpus=%.3f", float64(min(max(cpu, minMilliCPU), m.cpus*1000))/1000))
	}
	if memory := c.Spec.Resources.Limits.Memory().Value(); memory > 0 {
		options = append(options, fmt.Sprintf("--memory=%d", max(memory, minMemory)))
	}
	if security.ReadOnlyRoot {
		options = append(options, "--read-only")
	}
	if security.NoNewPrivileges {
		options = append(options, "--security-opt=no-new-privileges")
	}
	for _, capability := range security.DropCapabilities {
		options = append(options, "--cap-drop="+capability)
	}
	return options
}

// quoteWords joins words for Batch, which splits the line as a shell would but runs none.
func quoteWords(words []string) string {
	const plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-=/.:,"
	quoted := slices.Clone(words)
	for i, word := range words {
		if word == "" || strings.Trim(word, plain) != "" {
			quoted[i] = "'" + strings.ReplaceAll(word, "'", `'"'"'`) + "'"
		}
	}
	return strings.Join(quoted, " ")
}

// slotsFor gives the container the share of a machine's slots that it requests of the machine's CPU or memory.
func slotsFor(c provider.Container, p *pool) (int, error) {
	slots := int64(1)
	for _, has := range []struct {
		name   corev1.ResourceName
		amount *resource.Quantity
	}{
		{corev1.ResourceCPU, resource.NewQuantity(p.machine.cpus, resource.DecimalSI)},
		{corev1.ResourceMemory, resource.NewQuantity(p.machine.memory, resource.BinarySI)},
		{dockerspec.GPU, resource.NewQuantity(p.machine.gpus, resource.DecimalSI)},
	} {
		wants, requested := c.Spec.Resources.Requests[has.name]
		if !requested {
			wants = c.Spec.Resources.Limits[has.name]
		}
		switch {
		case wants.IsZero():
		case wants.Cmp(*has.amount) > 0:
			return 0, provider.Refuse(dockerspec.Field(c.Pod, c.Spec.Name, "resources"),
				"asks for %s of %s, and a machine of the pool %s (%s) has %s", &wants, has.name, p.ID, p.VMSize, has.amount)
		case has.name == dockerspec.GPU:
			// Two tasks on one machine would both see, and take, its first GPU.
			slots = int64(p.slots())
		default:
			whole := has.amount.MilliValue()
			slots = max(slots, (wants.MilliValue()*int64(p.slots())+whole-1)/whole)
		}
	}
	return int(slots), nil
}
