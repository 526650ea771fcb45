package text

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
)

const day = 24 * time.Hour

// ParseDuration reads Go's durations, with a leading count of days ("7d",
// "1d12h"). It refuses negative values, and bare numbers other than 0.
func ParseDuration(s string) (time.Duration, error) {
	s = strings.TrimSpace(s)
	if s == "0" {
		return 0, nil
	}
	if strings.HasPrefix(s, "-") {
		return 0, fmt.Errorf("duration %q is negative", s)
	}
	if decimal(s) {
		return 0, fmt.Errorf("duration %q has no unit: write %ss, %sm or %sh", s, s, s, s)
	}
	invalid := fmt.Errorf("%q is not a duration: write one like 90s, 1h30m or 7d", s)
	var total time.Duration
	if count, rest, found := strings.Cut(s, "d"); found {
		days, err := strconv.ParseFloat(count, 64)
		if err != nil || !decimal(count) || days >= float64(math.MaxInt64/day) {
			return 0, invalid
		}
		total, s = time.Duration(days*float64(day)), rest
		if rest == "" {
			return total, nil
		}
	}
	d, err := time.ParseDuration(s)
	if err != nil || d < 0 || total+d < 0 {
		return 0, invalid
	}
	return total + d, nil
}

func decimal(s string) bool {
	return s != "" && strings.Trim(s, "0123456789.") == ""
}

// Duration writes d exactly, without Go's trailing zero units: "5m", not "5m0s".
func Duration(d time.Duration) string {
	s := d.String()
	if strings.HasSuffix(s, "m0s") {
		s = strings.TrimSuffix(s, "0s")
	}
	if strings.HasSuffix(s, "h0m") {
		s = strings.TrimSuffix(s, "0m")
	}
	return s
}
