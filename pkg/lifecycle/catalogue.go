package lifecycle

// Verdict returns the verdict that the cause leads to; Unknown for an id from another package.
func (c Cause) Verdict() Verdict {
	if traits, ok := catalogue[c]; ok {
		return traits.verdict
	}
	return Unknown
}

// Permanent reports whether waiting never mends the cause. [Finding.Permanent] is the better
// test for a given pod, since it also knows the pod's phase and how often it has failed.
func (c Cause) Permanent() bool { return catalogue[c].permanent }

type causeTraits struct {
	verdict   Verdict
	permanent bool
}

// A missing Secret or claim is not permanent: operators such as cert-manager create them late.
var catalogue = map[Cause]causeTraits{
	CauseHealthy:     {verdict: Healthy},
	CauseSucceeded:   {verdict: Healthy},
	CauseDeleted:     {verdict: Healthy},
	CausePodNotFound: {verdict: Unknown},
	CauseUnknown:     {verdict: Unknown},

	CauseSchedulingGate:              {verdict: Waiting},
	CauseAwaitingScheduler:           {verdict: Waiting},
	CauseNoScheduler:                 {verdict: Failing},
	CauseWaitingForPreemption:        {verdict: Waiting},
	CauseUnschedulableResources:      {verdict: Failing},
	CauseUnschedulableTaint:          {verdict: Failing},
	CauseUnschedulableCordon:         {verdict: Failing},
	CauseUnschedulableNodeAffinity:   {verdict: Failing},
	CauseUnschedulablePodAffinity:    {verdict: Failing},
	CauseUnschedulableTopologySpread: {verdict: Failing},
	CauseUnschedulableHostPort:       {verdict: Failing},
	CauseUnschedulableVolume:         {verdict: Failing},
	CauseUnschedulableDeviceClaim:    {verdict: Failing},
	CauseUnschedulableNoNodes:        {verdict: Failing},
	CauseUnschedulableOther:          {verdict: Failing},
	CausePVCMissing:                  {verdict: Failing},
	CausePVCUnbound:                  {verdict: Failing},

	CauseReservationUnavailable: {verdict: Failing},
	CauseReservationExpired:     {verdict: Failing, permanent: true},

	CauseAdmissionOutOfResource: {verdict: Failing, permanent: true},
	CauseAdmissionNodeAffinity:  {verdict: Failing, permanent: true},
	CauseAdmissionSysctl:        {verdict: Failing, permanent: true},
	CauseAdmissionDevice:        {verdict: Failing, permanent: true},
	CauseAdmissionNodePressure:  {verdict: Failing, permanent: true},
	CauseAdmissionOther:         {verdict: Failing, permanent: true},

	CauseStarting:             {verdict: Waiting},
	CauseStaticPodPredecessor: {verdict: Waiting},
	CauseNotStartedByNode:     {verdict: Failing},
	CauseVolumeSourceMissing:  {verdict: Failing},
	CauseHostPathTypeMismatch: {verdict: Failing},
	CauseVolumeAttachFailed:   {verdict: Failing},
	CauseVolumeMountFailed:    {verdict: Failing},
	CauseSandboxNetworkFailed: {verdict: Failing},
	CauseSandboxCreateFailed:  {verdict: Failing},

	CauseImagePulling:          {verdict: Waiting},
	CauseImageNotFound:         {verdict: Failing, permanent: true},
	CauseImagePullUnauthorized: {verdict: Failing, permanent: true},
	CauseImagePullRateLimited:  {verdict: Failing},
	CauseRegistryUnavailable:   {verdict: Failing},
	CauseImageSignatureInvalid: {verdict: Failing, permanent: true},
	CauseImageWrongPlatform:    {verdict: Failing, permanent: true},
	CauseImagePullFailed:       {verdict: Failing},
	CauseInvalidImageName:      {verdict: Failing, permanent: true},
	CauseImageNeverPull:        {verdict: Failing, permanent: true},

	CauseEnvSourceMissing:      {verdict: Failing},
	CauseEnvKeyMissing:         {verdict: Failing, permanent: true},
	CauseRunAsNonRoot:          {verdict: Failing, permanent: true},
	CauseContainerCreateFailed: {verdict: Failing},
	CauseCommandNotRunnable:    {verdict: Failing, permanent: true},

	CauseInitContainerRunning: {verdict: Waiting},
	CauseInitContainerFailed:  {verdict: Failing},
	CauseSidecarFailed:        {verdict: Failing},
	CauseContainerCrash:       {verdict: Failing},
	CauseContainerExitsZero:   {verdict: Failing},
	CauseOOMKilled:            {verdict: Failing},
	CauseKilledBySignal:       {verdict: Failing},
	CauseContainerLost:        {verdict: Failing},
	CausePostStartHookFailed:  {verdict: Failing},
	CauseLivenessProbeFailed:  {verdict: Failing},
	CauseStartupProbeFailed:   {verdict: Failing},
	CauseReadinessProbeFailed: {verdict: Failing},
	CausePartlyCompleted:      {verdict: Waiting},
	CauseReadinessGate:        {verdict: Waiting},

	CauseResizeInProgress: {verdict: Waiting},
	CauseResizeDeferred:   {verdict: Waiting},
	CauseResizeInfeasible: {verdict: Failing, permanent: true},
	CauseResizeFailed:     {verdict: Failing},

	CauseDeadlineExceeded:    {verdict: Failing, permanent: true},
	CauseEvictedStorageLimit: {verdict: Failing, permanent: true},
	CauseEvictedNodePressure: {verdict: Failing, permanent: true},
	CausePreempted:           {verdict: Failing, permanent: true},
	CauseNodeShutdown:        {verdict: Failing, permanent: true},
	CauseNodeNotReady:        {verdict: Failing},
	CauseNodeGone:            {verdict: Failing},

	CauseTerminatingGracePeriod:     {verdict: Waiting},
	CauseTerminatingFinalizer:       {verdict: Failing},
	CauseTerminatingNodeUnreachable: {verdict: Failing},
	CauseTerminatingVolume:          {verdict: Failing},
	CauseTerminatingStuckOnNode:     {verdict: Failing},

	CauseProviderFailed:           {verdict: Failing},
	CauseProviderRefused:          {verdict: Failing, permanent: true},
	CauseBackendRefused:           {verdict: Failing},
	CauseBackendFault:             {verdict: Failing},
	CauseProviderLostPod:          {verdict: Failing, permanent: true},
	CauseProviderUnsupportedField: {verdict: Failing, permanent: true},

	CauseQuotaExceeded:     {verdict: Failing},
	CausePodCreateRejected: {verdict: Failing},
	CauseJobFailed:         {verdict: Failing, permanent: true},
	CauseRolloutStalled:    {verdict: Failing},
	CauseWorkloadSuspended: {verdict: Waiting},
	CausePodsPending:       {verdict: Waiting},
	CauseNoPodsWanted:      {verdict: Waiting},
}
