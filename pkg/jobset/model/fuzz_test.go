package model_test

import (
	"strings"
	"testing"

	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/model"
)

func FuzzParseRecord(f *testing.F) {
	stored := savedV1(f)
	f.Add(stored.Data[model.RecordKey])
	f.Add(strings.Replace(stored.Data[model.RecordKey], "1", "2", 1))
	f.Fuzz(func(t *testing.T, content string) {
		saved := stored.DeepCopy()
		saved.Data[model.RecordKey] = content
		rec, err := model.ParseRecord(saved)
		if err != nil {
			if !strings.Contains(err.Error(), saved.Name) {
				t.Errorf("the error does not name the ConfigMap: %v", err)
			}
			return
		}
		if model.RecordName(rec.Old.Name) != saved.Name || rec.Old.Namespace != saved.Namespace || rec.Describe() == "" {
			t.Errorf("%s holds %q of %s/%s", saved.Name, rec.Command(), rec.Old.Namespace, rec.Old.Name)
		}
	})
}
