package diagnosis

import (
	"regexp"
	"strings"
)

// quotaRefusal holds the wordings of the ResourceQuota admission plugin.
var quotaRefusal = regexp.MustCompile(
	`(^|forbidden: )(exceeded quota|failed quota: |insufficient quota to |status unknown for quota: )`)

// RefusalCause names the cause of the API server's refusal to create an object: CauseQuotaExceeded
// if a ResourceQuota refused it, and else CausePodCreateRejected. A webhook or a policy may call
// itself anything and say anything, so its words never count.
func RefusalCause(message string) Cause {
	own, _, _ := strings.Cut(message, " denied ")
	if quotaRefusal.MatchString(own) {
		return CauseQuotaExceeded
	}
	return CausePodCreateRejected
}
