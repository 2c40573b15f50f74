# JNI finds these by name.
-keep class edward.Native { *; }
-keep class edward.Call { *; }
-keep class edward.Files { *; }
-keep class edward.Source { *; }
