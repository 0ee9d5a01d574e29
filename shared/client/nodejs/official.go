package nodejs

import "context"

// Download returns the executable of the pinned official release, whatever is on PATH. Unlike
// a distribution's build, it needs only the C and C++ runtime libraries, so it runs in most images.
func (f *Finder) Download(ctx context.Context) (string, error) { return f.download(ctx) }
