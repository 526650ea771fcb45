package scene

import (
	"fmt"
)

// ReservationYAML is a Koordinator Reservation.
func ReservationYAML(name, spec, status string) string {
	return fmt.Sprintf(`{apiVersion: scheduling.koordinator.sh/v1alpha1, kind: Reservation,
metadata: {name: %s, labels: {pool: a}, creationTimestamp: "2026-03-01T11:00:00Z"}, spec: {%s}, status: {%s}}`, name, spec, status)
}
