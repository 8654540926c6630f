// Package lifecycle decides, as pure functions, where a node stands in its time out of service (Advance),
// when its drain times out (Deadlines), and whether a deleting Machine may go (Gate). The scheduler and the
// controllers read these answers, and derive none of their own.
package lifecycle
