package replace

import (
	"regexp"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
)

func overQuota(err error) bool {
	return apierrors.IsForbidden(err) && strings.Contains(err.Error(), "exceeded quota")
}

var quotaUse = regexp.MustCompile(`used: count/jobsets[^=]*=(\w+), limited: count/jobsets[^=]*=(\w+)`)

// fitsInPlaceOfOld reports whether a quota that refuses one more JobSet would take it once the old
// one is gone. A quota that was lowered below its use would not, nor the old one back.
func fitsInPlaceOfOld(err error) bool {
	if !overQuota(err) {
		return false
	}
	match := quotaUse.FindStringSubmatch(err.Error())
	if match == nil {
		return false
	}
	used, usedErr := resource.ParseQuantity(match[1])
	limit, limitErr := resource.ParseQuantity(match[2])
	return usedErr == nil && limitErr == nil && used.Cmp(limit) <= 0
}
