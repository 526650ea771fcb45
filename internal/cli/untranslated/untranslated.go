// Package untranslated keeps kubectl's packages from unpacking their translations
// as they initialise. The plugins show none of that text, and it would take about
// half of their start-up time.
//
// Go initialises ready packages in the order of their paths, so this one comes before k8s.io's.
package untranslated

import "k8s.io/kubectl/pkg/util/i18n"

func init() {
	// It fails only if the translations are loaded already, which costs time and nothing else.
	_ = i18n.SetLoadTranslationsFunc(func() error { return nil })
}
