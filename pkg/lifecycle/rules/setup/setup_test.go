package setup_test

import (
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/internal/scene"
)

const missingTLS = `MountVolume.SetUp failed for volume "tls" : secret "tls" not found`

var cases = []scene.Case{
	scene.Expect("a Multi-Attach error is reported only once", "volume-attach-failed", "used by pod(s) old", func(s *scene.Scene) {
		s.Creating().Event(5, "FailedAttachVolume", `Multi-Attach error for volume "pv1" Volume is already used by pod(s) old`).
			Event(3000, "FailedMount", "Unable to attach or mount volumes: timed out waiting for the condition").Now = 3010
	}),
	scene.Expect("a retry hides the driver's error", "volume-mount-failed", "rbd image is still being used", func(s *scene.Scene) {
		s.Creating().Event(50, "FailedMount", `MountVolume.MountDevice failed for volume "pv1" : rpc error: code = Internal desc = rbd image is still being used`).
			Event(60, "FailedMount", `MountVolume.MountDevice failed for volume "pv1" : an operation with the given Volume ID 1 already exists`)
	}),
	scene.Expect("the plugin's name survives", "sandbox-network-failed", `plugin type="aws-cni"`, func(s *scene.Scene) {
		s.Creating().Event(9, "FailedCreatePodSandBox", `Failed to create pod sandbox: rpc error: code = Unknown desc = failed to setup network for sandbox "1": `+
			`plugin type="aws-cni" failed (add): rpc error: code = Unavailable desc = connection error: desc = "dial tcp 127.0.0.1:50051: connection refused"`)
	}),
	scene.Expect("the timeouts of a long change of ownership", "starting", "fsGroup", func(s *scene.Scene) {
		s.Creating().Event(60, "VolumePermissionChangeInProgress", "Setting volume ownership for /x, processed 90000 files.").
			Event(110, "FailedMount", "Unable to attach or mount volumes: unmounted volumes=[data]: timed out waiting for the condition")
	}),
	scene.Expect("a device", "device-prepare-failed", "is not registered", func(s *scene.Scene) {
		s.Creating().Event(9, "FailedPrepareDynamicResources", "Failed to prepare dynamic resources: DRA driver gpu.example.com is not registered")
	}),
	scene.Expect("a volume that broke", "volume-unhealthy", "volume data reports Inaccessible", func(s *scene.Scene) {
		s.Ready(2).Pod.Status.VolumeHealth = []corev1.PodVolumeHealth{{Name: "data", HealthConditions: []corev1.VolumeHealthCondition{{Status: "Inaccessible"}}}}
	}),
	scene.Expect("an image volume", "image-not-found", "image models:7 does", func(s *scene.Scene) {
		s.Waiting("main", "ErrImagePull", `failed to pull and unpack image "docker.io/library/models:7": not found`).
			Pod.Spec.Volumes = []corev1.Volume{{VolumeSource: corev1.VolumeSource{Image: &corev1.ImageVolumeSource{Reference: "models:7"}}}}
	}),
	scene.Expect("a retry that finds its name taken", "sandbox-create-failed", "no space left on device; then", func(s *scene.Scene) {
		s.Creating().Event(9, "FailedCreatePodSandBox", "Failed to create pod sandbox: no space left on device").
			Event(20, "FailedCreatePodSandBox", `Failed to create pod sandbox: name "web_0" is reserved for "1"`)
	}),
	scene.Expect("no runtime", "sandbox-create-failed", `no runtime for "kata"`, func(s *scene.Scene) {
		s.Creating().Event(9, "FailedCreatePodSandBox", `Failed to create pod sandbox: rpc error: code = Unknown desc = failed to get sandbox runtime: no runtime for "kata" is configured`)
	}),
	scene.Expect("CRI-O's network failure, after a mount that mended", "sandbox-network-failed", "no CNI", func(s *scene.Scene) {
		s.Creating().Event(3, "FailedMount", missingTLS).Event(9, "FailedCreatePodSandBox", "Failed to create pod sandbox: rpc error: code = Unknown desc = failed to create pod network sandbox k8s_web: no CNI configuration file")
	}),
	scene.Expect("pulling after a mount that mended", "image-pulling", "web:1 for 110s", func(s *scene.Scene) {
		s.Creating().Event(3, "FailedMount", missingTLS).Event(10, "Pulling/main", "Pulling image").Condition(corev1.PodReadyToStartContainers, "False", 1, "", "")
	}),
	scene.Expect("two volumes, and the timeout that they cause", "volume-source-missing,volume-source-missing", `key "app.conf"`, func(s *scene.Scene) {
		s.Creating().Event(100, "FailedMount", missingTLS).
			Event(101, "FailedMount", `MountVolume.SetUp failed for volume "conf" : configmap references non-existent config key: app.conf`).
			Event(110, "FailedMount", "Unable to attach or mount volumes: unmounted volumes=[tls conf]: timed out waiting for the condition")
	}),
	scene.Expect("attached late, then not mounted", "volume-mount-failed", "wrong fs type", func(s *scene.Scene) {
		s.Creating().Event(10, "FailedAttachVolume", `Multi-Attach error for volume "pv1" Volume is already used by pod(s) old`).
			Event(50, "SuccessfulAttachVolume", `AttachVolume.Attach succeeded for volume "pv1"`).
			Event(60, "FailedMount", `MountVolume.MountDevice failed for volume "pv1" : wrong fs type`)
	}),
	scene.Expect("an attach that has no event yet", "volume-attach-failed", "csi.example.com", func(s *scene.Scene) {
		s.Claim("data").Creating().AddYAML(`{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data, namespace: shop}, spec: {volumeName: pv1}}
---
{apiVersion: storage.k8s.io/v1, kind: VolumeAttachment, metadata: {name: a, creationTimestamp: "2026-03-01T12:00:02Z"},
 spec: {attacher: csi.example.com, nodeName: n1, source: {persistentVolumeName: pv1}}}`)
	}),
	scene.Expect("a large volume changes hands", "starting", "OnRootMismatch", func(s *scene.Scene) {
		s.Creating().Event(90, "VolumePermissionChangeInProgress", "Setting volume ownership for /x is taking longer than expected")
	}),
	scene.Expect("a mount failure in other words", "volume-mount-failed", "share is offline", func(s *scene.Scene) {
		s.Creating().Event(90, "FailedMount", "the file share is offline")
	}),
	scene.Expect("events expired", "unknown", "no events", func(s *scene.Scene) { s.Creating().Now = 7200 }),
	scene.Expect("an old back-off takes its error from the event", "image-not-found", "manifest unknown", func(s *scene.Scene) {
		s.Waiting("main", "ImagePullBackOff", `Back-off pulling image "x"`).Event(5, "Failed/main", `Failed to pull image "x": reading manifest 1 in x: manifest unknown`)
	}),
	scene.Expect("an old back-off without the event", "image-pull-failed", "no longer", func(s *scene.Scene) { s.Waiting("main", "ImagePullBackOff", `Back-off pulling image "x"`) }),
	scene.Expect("RegistryUnavailable", "registry-unavailable", "web:1", func(s *scene.Scene) { s.Waiting("main", "RegistryUnavailable", "image pull failed for x") }),
	scene.Expect("SignatureValidationFailed", "image-signature-invalid", "web:1", func(s *scene.Scene) { s.Waiting("main", "SignatureValidationFailed", "image pull failed for x") }),
	scene.Expect("platform", "image-wrong-platform", "n1", func(s *scene.Scene) {
		s.Waiting("main", "ErrImagePull", "rpc error: code = NotFound desc = no match for platform in manifest: not found")
	}),
	scene.Expect("a pull secret that is missing", "image-pull-unauthorized", "regcred", func(s *scene.Scene) {
		s.Waiting("main", "ErrImagePull", "pull access denied, repository does not exist or may require authorization").
			Event(3, "FailedToRetrieveImagePullSecret", "Unable to retrieve some image pull secrets (regcred)")
	}),
	scene.Expect("an init container's pull keeps its id", "image-not-found", "setup:1", func(s *scene.Scene) { s.InitContainer("setup", false).Waiting("setup", "ErrImagePull", "x: not found") }),
	scene.Expect("CRI-O's missing command", "command-not-runnable", "`serve`", func(s *scene.Scene) {
		s.Waiting("main", "CreateContainerError", "container create failed: executable file `serve` not found in $PATH: No such file or directory")
	}),
	scene.Expect("a mount that the runtime refuses", "container-create-failed", "not a directory", func(s *scene.Scene) {
		s.Looping("StartError", 128).Status("main").LastTerminationState.Terminated.Message = `error during container init: error mounting "/x": not a directory: unknown`
	}),
}

func TestCauses(t *testing.T) { scene.RunCases(t, cases) }
