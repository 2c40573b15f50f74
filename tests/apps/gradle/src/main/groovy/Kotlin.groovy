package org.jetbrains.kotlin.gradle.dsl

import org.gradle.api.provider.Property
import org.gradle.api.tasks.Nested

enum JvmTarget { JVM_11 }

interface CompilerOptions { Property<JvmTarget> getJvmTarget() }

abstract class KotlinAndroidProjectExtension {
    @Nested abstract CompilerOptions getCompilerOptions()
    void explicitApi() {}
}
