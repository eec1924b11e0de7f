package limit

import (
	"slices"
	"strconv"
	"testing"

	"golang.org/x/sys/unix"
)

func TestTooManyDescriptorsCountAsConcealed(t *testing.T) {
	const each = 1000
	files := map[string]string{}
	for fd := range each {
		files["2/fd/"+strconv.Itoa(fd)] = ""
	}
	dir, err := unix.Open(layOut(t, t.TempDir(), files), unix.O_PATH|unix.O_CLOEXEC, 0)
	if err != nil {
		t.Fatal(err)
	}
	proc := &procFS{dir: dir}
	defer proc.close()
	for count, want := range map[int]bool{2: false, 3 * mostDescriptors / each: true} {
		held, err := proc.namelessFiles(slices.Repeat([]process{{dir: "2"}}, count))
		if err != nil || held.concealed != want || held.descriptors > mostDescriptors+each {
			t.Errorf("%d processes gave %+v and %v", count, held, err)
		}
	}
}
